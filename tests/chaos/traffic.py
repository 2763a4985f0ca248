"""Numbered Avro orders, some bad and some repeated, sent steadily while faults happen."""

import io
import random
import threading
import time

import fastavro
from confluent_kafka import Producer

from tests.support.topics import Record

NUMBER = "number"
_TICK = 0.02


def _schema(version):
    fields = [("id", "long"), ("amount", "long"), ("note", "string")]
    later = [{"name": f"added_{n}", "type": "long", "default": 0} for n in range(version)]
    return {"type": "record", "name": "Order", "fields": [{"name": n, "type": t} for n, t in fields] + later}


class Traffic:
    """The seed fixes each record in turn. How many have been sent when a fault comes is up to the clock."""

    def __init__(self, cluster, registry, topic, partitions, seed, rate):
        self.sent = {partition: [] for partition in range(partitions)}
        """Each partition's records. A record's index is its offset."""
        self.schemas = {}
        self.count = 0
        self.rate = rate
        """Records a second."""
        self._registry, self._topic = registry, topic
        self._random = random.Random(seed)
        self._ids = {partition: [] for partition in self.sent}
        self._failures = []
        self._lock, self._stopped = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._trickle, daemon=True)
        settings = {"enable.idempotence": True, "reconnect.backoff.max.ms": 500, "log_level": 0}
        reports = {"on_delivery": self._note_failure, "delivery.report.only.error": True}
        room = {"queue.buffering.max.messages": 0, "message.timeout.ms": 0}
        # With several requests in flight, a failover can make even an idempotent producer repeat records.
        failover = {"max.in.flight": 1, "socket.timeout.ms": 5000, "topic.metadata.refresh.interval.ms": 1000}
        self._producer = Producer({**cluster.settings_for_clients, **settings, **reports, **room, **failover})
        self.new_schema()

    def start(self):
        self._thread.start()

    def stop(self):
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def flush(self):
        assert self._producer.flush(300) == 0
        assert not self._failures

    def new_schema(self):
        """Later records use a version that no gateway has met."""
        schema = _schema(len(self.schemas))
        schema_id = self._registry.register(f"{self._topic}-value", schema)
        with self._lock:
            self.schemas[schema_id] = fastavro.parse_schema(schema)
            self._schema_id = schema_id

    def spread_over(self, partitions):
        self._producer.list_topics(self._topic, 60)
        with self._lock:
            for partition in range(len(self.sent), partitions):
                self.sent[partition], self._ids[partition] = [], []

    def send(self, count, partitions=None):
        with self._lock:
            partitions = list(partitions or self.sent)
            for _ in range(count):
                self._send_one(self._random.choice(partitions))
        self._producer.poll(0)

    def _trickle(self):
        while not self._stopped.wait(_TICK):
            self.send(round(self.rate * _TICK))

    def _send_one(self, partition):
        order_id = self._order_id(self._ids[partition])
        value, key = self._value(order_id), str(order_id).encode()
        headers, now = [(NUMBER, str(self.count).encode())], int(time.time() * 1000)
        self._producer.produce(self._topic, value, key, partition, timestamp=now, headers=headers)
        self.sent[partition].append(Record(value, key, headers, now, partition, len(self.sent[partition])))
        self.count += 1

    def _order_id(self, earlier):
        """Repeats come from this batch, or from long before the last crash. Some repeat a rejected id."""
        draw = self._random.random()
        if earlier and draw < 0.04:
            return self._random.choice(earlier[-20:] if draw < 0.02 else earlier)
        earlier.append(self.count)
        return self.count

    def _value(self, order_id):
        draw = self._random.random()
        order = {"id": order_id, "amount": -1 if draw < 0.03 else 1, "note": "odd" if draw > 0.98 else "ok"}
        stream = io.BytesIO()
        fastavro.schemaless_writer(stream, self.schemas[self._schema_id], order)
        value = b"\x00" + self._schema_id.to_bytes(4) + stream.getvalue()
        damaged = {50: value[:-1], 51: b"not framed", 52: None}
        return damaged.get(int(draw * 100), value)

    def _note_failure(self, error, _):
        self._failures.append(error)
