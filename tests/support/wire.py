"""A Produce request written by hand, for a record that the Python client will not write."""

import socket
import struct
import time

from tests.support.topics import eventually

# UNKNOWN_TOPIC_OR_PARTITION and NOT_LEADER_OR_FOLLOWER, which a new topic gives for a moment.
_NO_LEADER_YET = 3, 6


def produce_with_header_name(address, topic, value, name):
    """To partition 0, with one header whose name is any bytes."""
    record = b"\0\0\0" + _varint(-1) + _sized(value) + _varint(1) + _sized(name) + _sized(b"1")
    now = int(time.time() * 1000)
    checked = struct.pack(">hiqqqhii", 0, 0, now, now, -1, -1, -1, 1) + _sized(record)
    body = struct.pack(">ibI", -1, 2, _crc32c(checked)) + checked
    batch = struct.pack(">qi", 0, len(body)) + body
    request = struct.pack(">hhih", 0, 3, 1, -1) + struct.pack(">hhiih", -1, 1, 30_000, 1, len(topic))
    request += topic.encode() + struct.pack(">iii", 1, 0, len(batch)) + batch
    host, port = address.split(":")

    def is_stored():
        with socket.create_connection((host, int(port)), 60) as connection:
            connection.sendall(struct.pack(">i", len(request)) + request)
            [error] = struct.unpack(">h", connection.makefile("rb").read(24 + len(topic))[-2:])
        assert error in (0, *_NO_LEADER_YET), f"the broker refused the record with error {error}"
        return error == 0

    eventually(is_stored, f"a leader of {topic}")


def _sized(data):
    return _varint(len(data)) + data


def _varint(number):
    rest, encoded = (number << 1) ^ (number >> 63), b""
    while rest > 0x7F:
        encoded, rest = encoded + bytes([rest & 0x7F | 0x80]), rest >> 7
    return encoded + bytes([rest])


def _crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    return crc ^ 0xFFFFFFFF
