"""A contract with topics of its own, and gateways that run it."""

import json

from tests.support.gateway import Gateway
from tests.support.topics import eventually, unique

FIELDS = (
    {"name": "id", "logicalType": "integer", "required": True},
    {"name": "amount", "logicalType": "integer", "logicalTypeOptions": {"minimum": 0}},
    {
        "name": "note",
        "logicalType": "string",
        "quality": [
            {
                "metric": "invalidValues",
                "arguments": {"validValues": ["ok"]},
                "mustBe": 0,
                "severity": "warning",
            }
        ],
    },
)
KEYED_FIELDS = ({**FIELDS[0], "primaryKey": True}, *FIELDS[1:])


def order(number, amount=1, **more):
    """A value for `FIELDS`. A negative amount is an error, and any note but "ok" a warning."""
    return json.dumps({"id": number, "amount": amount, **more}).encode()


def orders(numbers, **more):
    return [order(number, **more) for number in numbers]


class Pipeline:
    def __init__(self, kafka, folder):
        self.kafka = kafka
        self.folder = folder
        self.clean = unique("orders")
        self.raw, self.dlq, self.group = f"{self.clean}.raw", f"{self.clean}.dlq", f"gateway.{self.clean}"
        self.changelog = f"{self.group}.changelog"
        self.contract = folder / f"{self.clean}.yaml"
        self.gateways = []
        self.write()

    def text(self, fields=FIELDS, top=None, **stream):
        """Keywords go into the `stream` block. JSON is YAML too."""
        settings = [{"property": "stream", "value": stream}] if stream else []
        document = {
            "apiVersion": "v3.1.0",
            "kind": "DataContract",
            "id": self.clean,
            "version": "1.0.0",
            "status": "active",
            "team": {"name": "payments"},
            "schema": [{"name": self.clean, "customProperties": settings, "properties": list(fields)}],
        }
        return json.dumps(document | (top or {}), indent=2)

    def write(self, *arguments, **keywords):
        self.contract.write_text(self.text(*arguments, **keywords))

    def create(self, partitions=1):
        """The raw topic. `start` and `drain` create any others."""
        self.kafka.create(self.raw, partitions=partitions)

    def send(self, records, **settings):
        self.kafka.produce(self.raw, records, **settings)

    def start(self, *arguments, create=True, **process):
        arguments = [self.contract, "-b", self.kafka.address, *arguments, *["--create-topics"] * create]
        self.gateways.append(Gateway(self.folder, *arguments, **process))
        return self.gateways[-1]

    def drain(self, *arguments, status=0, create=True):
        """Run to the end of the raw topic."""
        gateway = self.start("--exit-at-end", *arguments, create=create)
        assert gateway.wait() == status, gateway.log
        return gateway

    def forwarded(self, at_least=0):
        return self.kafka.values(self.clean, at_least)

    def dead_letters(self, at_least=0):
        return self.kafka.read(self.dlq, at_least)

    def codes(self, at_least=0):
        return [letter.header("__contract.reason").split(":")[0] for letter in self.dead_letters(at_least)]

    def await_committed(self, offsets):
        wanted = {(self.raw, partition): offset for partition, offset in offsets.items()}
        eventually(lambda: self.kafka.committed(self.group) == wanted, f"the group to be at {offsets}")

    def close(self):
        for gateway in self.gateways:
            gateway.kill()
            print(gateway.log)
