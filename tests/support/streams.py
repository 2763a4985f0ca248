"""Small contracts written inline, and a partition's worth of state to judge records with."""

import json
from pathlib import Path

from gateway.contract.loading import parse_contract
from gateway.guarantees.tally import Tally
from gateway.keys.restoring import Restore
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.validation.event_types import validator_for

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
NOON = 1_772_452_800_000  # 2026-03-02T12:00:00Z, in Kafka's milliseconds


def field(name, logical_type="string", **more):
    return {"name": name, "logicalType": logical_type, **more}


def check(name, **implementation):
    return {"id": name, "type": "custom", "engine": "gateway", "implementation": implementation}


def contract_text(*fields, settings=None, quality=(), sla=(), topic="sales", **top):
    table = {"name": topic, "properties": list(fields), "quality": list(quality)}
    table["customProperties"] = [{"property": "stream", "value": settings or {}}]
    head = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": "sales",
        "version": "1.0.0",
        "status": "active",
    }
    return json.dumps({**head, "schema": [table], "slaProperties": list(sla), **top}, ensure_ascii=False)


def contract_of(*fields, folder=Path(), **more):
    return parse_contract(contract_text(*fields, **more), folder / "sales.odcs.yaml")


def stream_of(*fields, **more):
    return contract_of(*fields, **more).streams[0]


class Partition:
    """What the relay keeps for a partition, with a list for its changelog."""

    def __init__(self, stream, budget=None):
        self.stream = stream
        self.validator = validator_for(stream)
        self.budget = budget or MemoryBudget(2**30)
        self.key_state = KeyStateStore(stream, self.budget)
        self.tally = Tally(stream)
        self.changelog = []
        self.bookmark = None
        self.offset = self.committed = 0

    def judge(self, record, timestamp=NOON, headers=None):
        """`record` is the value's bytes, None for a tombstone, or a dict to send as JSON."""
        value = json.dumps(record).encode() if isinstance(record, dict) else record
        found = self.validator.check(
            value, b"key", headers, timestamp, self.offset, self.key_state, self.tally
        )
        self.offset += 1
        return list(found)

    def codes(self, record, timestamp=NOON, headers=None):
        return [violation.code for violation in self.judge(record, timestamp, headers)]

    def commit(self):
        self.changelog += self.key_state.pending_entries()
        self.bookmark = self.key_state.bookmark(self.offset) if self.key_state.windows else None
        self.key_state.index.add(self.offset, len(self.changelog))
        self.key_state.commit()
        self.committed = self.offset

    def rollback(self):
        self.key_state.rollback()
        self.offset = self.committed

    def restart(self, at=None):
        """Gives the number of entries that were read. Moving the offset drops its bookmark, as in Kafka."""
        if at is not None:
            self.committed, self.bookmark = at, None
        self.offset, read = self.committed, 0
        self.key_state.close()
        restore = Restore(self.stream, MemoryBudget(self.budget.max_bytes), self.offset, self.bookmark)
        while not read or restore.again():
            for place in range(restore.first_entry, len(self.changelog)):
                restore.take(place, self.changelog[place])
                list(restore.make_room())
            read += max(1, len(self.changelog) - restore.first_entry)
        list(restore.finish())
        self.key_state = restore.key_state
        self.key_state.move_to(self.budget)
        return read


def replay_headers(original_timestamp):
    return [("__contract.attempt", b"1"), ("__contract.timestamp", str(original_timestamp).encode())]
