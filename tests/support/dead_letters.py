"""A stream on Apache Kafka whose dead-letter topic is filled without waiting for a gateway to start."""

import json
import time
from collections import Counter
from contextlib import nullcontext

from gateway.contract.loading import load_contract
from gateway.headers import DeadLetterHeaders, Replay, own_headers
from gateway.limits import DEFAULT_LIMITS
from gateway.registry.confluent import ConfluentRegistry
from gateway.triage.decoding import Decoder
from gateway.violations import first_error
from tests.support.streams import contract_text, field
from tests.support.topics import Record, unique

ID = field("id")
EMAIL = field("email", classification="confidential", logicalTypeOptions={"format": "email"})


def amount(most):
    return field("amount", "integer", logicalTypeOptions={"maximum": most})


def sale(number, value=500, partition=0, timestamp=0, headers=None, **more):
    document = {"id": f"s{number}", "amount": value, **more}
    return Record(json.dumps(document).encode(), f"s{number}".encode(), headers, timestamp, partition)


class Sales:
    def __init__(self, kafka, folder, registry=None, *, partitions=1, clean=None, raw=None, letters=None):
        """`clean`, `raw` and `letters` are the settings of those topics."""
        self.kafka, self.folder, self.registry = kafka, folder, registry
        self.topic = unique("sales")
        self.raw, self.dlq = f"{self.topic}.raw", f"{self.topic}.dlq"
        self.path = folder / f"{self.topic}.odcs.yaml"
        for topic, config in ((self.topic, clean), (self.raw, raw), (self.dlq, letters)):
            kafka.create(topic, partitions=partitions, config=config)
        self._offsets = Counter()
        self.agree(ID, amount(100))

    @property
    def arguments(self):
        registry = ["--registry", self.registry.url] if self.registry else []
        return [str(self.path), "-b", self.kafka.address, *registry]

    def agree(self, *fields, **more):
        team = {"team": {"name": "checkout"}, "support": [{"channel": "#checkout"}]}
        self.path.write_text(contract_text(*fields, topic=self.topic, **team, **more))

    def reject(self, records, violations=None):
        """Write what the gateway would: each record's letter, at its timestamp, if it has an error."""
        contract = load_contract(self.path)
        describe = DeadLetterHeaders(contract.id, contract.version, contract.owner, self.raw)
        letters = []
        with ConfluentRegistry(self.registry.settings) if self.registry else nullcontext() as client:
            validator = Decoder(contract.streams[0], client, DEFAULT_LIMITS).validator()
            for record in records:
                value, key, headers, timestamp, partition, offset = record
                timestamp = timestamp or round(time.time() * 1000)
                found = violations or validator.check(value, key, headers, timestamp)
                assert first_error(found), f"{value} is not rejected"
                offset = self._offsets[partition] if offset is None else offset
                self._offsets[partition] += 1
                marks = describe(
                    own_headers(headers), found, partition, offset, timestamp, Replay.of(headers)
                )
                letters.append(record._replace(headers=marks, timestamp=timestamp))
        self.kafka.produce(self.dlq, letters)

    def dlq_command(self, cli, name, *more):
        return cli("dlq", name, *self.arguments, *more)

    def json(self, cli, name, *more):
        finished = self.dlq_command(cli, name, *more, "--format", "json")
        assert finished.status == 0, finished.err
        return finished.json_lines

    def replay(self, cli, *more):
        """The counts of its summary that are not zero."""
        summary = self.json(cli, "replay", *more)[-1]["summary"]
        return {
            key: count for key, count in summary.items() if type(count) is int and count and key != "letters"
        }
