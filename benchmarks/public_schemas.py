"""Records for schemas that others wrote, from the corpus `realworld`, and the contract that `init` writes."""

import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from itertools import cycle
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import Any

from ruamel.yaml import YAML

from gateway.formats.schemas import read_schema_file
from gateway.formats.shapes import TEMPORAL, Kind, Shape
from gateway.formats.source import Format

SCHEMAS = {
    "Confluent's datagen purchase": ("avro/datagen_purchase.avsc", Format.AVRO),
    "Debezium's MySQL envelope": ("avro/debezium_mysql_customers_envelope.avsc", Format.AVRO),
    "CloudEvents in Protobuf": ("proto/cloudevents/cloudevents.proto", Format.PROTOBUF),
}


def payloads(schema_file: Path, format: Format, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yields keys and values without end, from 5,000 different records."""
    schema, chance = read_schema_file(schema_file, format), Random(1)
    values = [prefix + schema.encode(_value(schema.shape, chance)) for _ in range(5000)]
    return ((b"%d" % number, value) for number, value in enumerate(cycle(values)))


def write_contract(path: Path, name: str, raw_topic: str, schema_file: Path) -> None:
    command = [sys.executable, "-m", "gateway", "init", "--from", schema_file, "-o", path]
    subprocess.run(command, check=True, capture_output=True)
    contract = YAML().load(path)
    (stream,) = contract["schema"]
    stream["name"] = stream["physicalName"] = name
    settings = next(each["value"] for each in stream["customProperties"] if each["property"] == "stream")
    settings.pop("subjects", None)
    settings.update(rawTopic=raw_topic, framing="registry", mode="enforce")
    YAML().dump(contract, path)


def _value(shape: Shape, chance: Random) -> Any:
    def word() -> str:
        return "".join(chance.choices(ascii_lowercase, k=chance.randint(4, 16)))

    if shape.kind is Kind.RECORD:
        return {name: _value(shape.members[name].shape, chance) for name in _members_to_set(shape, chance)}
    if shape.items:
        items = [_value(shape.items, chance) for _ in range(chance.randint(1, 3))]
        return {word(): each for each in items} if shape.keys else items
    if shape.kind in TEMPORAL:
        return datetime.now(UTC).replace(microsecond=0)
    makers = {
        Kind.ENUM: lambda: chance.choice(list(shape.symbols)),
        Kind.STRING: word,
        Kind.BYTES: lambda: chance.randbytes(40),
        Kind.BOOLEAN: lambda: chance.random() < 0.5,
        Kind.DECIMAL: lambda: Decimal(chance.randrange(1000)).scaleb(-(shape.scale or 0)),
        Kind.FLOAT: lambda: chance.uniform(0, 1000),
    }
    return makers.get(shape.kind, lambda: chance.randrange(10**6))()


def _members_to_set(record: Shape, chance: Random) -> list[str]:
    """Picks one member of each Protobuf oneof. `Any` is left out, since it needs a type to hold."""
    names = [name for name, member in record.members.items() if member.shape.name != "google.protobuf.Any"]
    for oneof in getattr(record.wire, "oneofs", ()):
        others = [each.name for each in oneof.fields if each.name in names]
        others.remove(chance.choice(others))
        names = [name for name in names if name not in others]
    return names
