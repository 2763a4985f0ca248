"""A TCP proxy that makes Apache Kafka answer as a service without transactions or compression does."""

import socket
import socketserver
import struct
import threading
from contextlib import suppress

_PRODUCE, _API_VERSIONS = 0, 18
_OF_TRANSACTIONS = (24, 25, 26, 28)
_UNSUPPORTED_FOR_MESSAGE_FORMAT = 43


def _frames(peer):
    with suppress(OSError), peer.makefile("rb") as stream:
        while len(size := stream.read(4)) == 4:
            yield stream.read(int.from_bytes(size))


def _send(peer, frame):
    with suppress(OSError):
        peer.sendall(len(frame).to_bytes(4) + frame)


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        asked = {}
        with socket.create_connection(("127.0.0.1", self.server.upstream)) as broker:
            threading.Thread(target=self._answer, args=(broker, asked), daemon=True).start()
            for frame in _frames(self.request):
                asked[frame[4:8]] = (
                    *struct.unpack(">hh", frame[:4]),
                    b"\x04\x22\x4d\x18" in frame,
                )  # LZ4's mark.
                _send(broker, frame)
            with suppress(OSError):
                broker.shutdown(socket.SHUT_RDWR)

    def _answer(self, broker, asked):
        for frame in _frames(broker):
            api, version, is_lz4 = asked.pop(frame[:4])
            if api == _API_VERSIONS and version >= 3:
                end = 7 + 7 * (frame[6] - 1)
                kept = [
                    frame[at : at + 7] for at in range(7, end, 7) if frame[at + 1] not in _OF_TRANSACTIONS
                ]
                frame = frame[:6] + bytes([len(kept) + 1]) + b"".join(kept) + frame[end:]
            elif api == _PRODUCE and is_lz4:
                error = (
                    7 + (frame[6] - 1) + 5
                )  # After the first topic's name, and its first partition's number.
                frame = frame[:error] + _UNSUPPORTED_FOR_MESSAGE_FORMAT.to_bytes(2) + frame[error + 2 :]
            _send(self.request, frame)


class LimitedService(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address, self.upstream = f"127.0.0.1:{self.server_address[1]}", None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
