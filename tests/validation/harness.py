"""Short ways to write a contract, register writers' schemas and read the verdict."""

import io
import json
from functools import cache
from pathlib import Path

import fastavro

from gateway.contract.loading import parse_contract
from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource
from gateway.limits import Limits
from gateway.validation.validator import Validator
from gateway.violations import Code, Violation
from tests.support.fastavro_schemas import for_fastavro
from tests.support.messages import new_message

_parsed = cache(parse_schema)


def contract_text(properties=(), format="json", rules=(), **settings):
    quality = [{"type": "custom", "engine": "cel", "implementation": rule} for rule in rules]
    stream = {"name": "events", "customProperties": [{"property": "stream", "value": settings}]}
    return json.dumps(
        {
            "apiVersion": "v3.2.0",
            "kind": "DataContract",
            "id": "events",
            "version": "1.0.0",
            "status": "active",
            "servers": [{"server": "test", "type": "kafka", "host": "127.0.0.1:1", "format": format}],
            "schema": [stream | {"properties": list(properties), "quality": quality}],
        },
        indent=1,
        ensure_ascii=False,
    )


def field(name, logical_type=None, options=None, **more):
    written = {"name": name, "logicalType": logical_type, "logicalTypeOptions": options, **more}
    return {key: value for key, value in written.items() if value is not None}


def one_of(*values, **more):
    return [{"metric": "invalidValues", "arguments": {"validValues": list(values)}, "mustBe": 0, **more}]


def record(name="Event", **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def avro_bytes(schema, value):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, schema, value)
    return buffer.getvalue()


def prefix(schema_id=1):
    return b"\0" + schema_id.to_bytes(4)


def summary(violations):
    return [f"{each.code} {each.field}" if each.field else str(each.code) for each in violations]


class Gate:
    """A validator whose registry holds `schemas` under the ids 1, 2, ..."""

    def __init__(self, format, *schemas, properties=(), rules=(), limits=None, folder=Path(), **settings):
        self.sources = {number: source(format, schema) for number, schema in enumerate(schemas, 1)}
        if schemas:
            settings.setdefault("subjects", ["events.raw-value"])
        text = contract_text(properties, format, rules, **settings)
        (self.stream,) = parse_contract(text, folder / "events.odcs.yaml").streams
        self.writers = []
        self.validator = Validator(
            self.stream,
            values=self._resolve,
            keys=self._resolve,
            limits=Limits(**limits or {}),
            on_writer=self.writers.append,
        )

    def _resolve(self, schema_id):
        return self.sources.get(schema_id) or Violation.of_record(Code.UNKNOWN_SCHEMA, "not registered")

    def violations(self, value, key=None, headers=None, timestamp=None):
        return list(self.validator.check(value, key, headers, timestamp))

    def raw(self, payload, schema_id=1):
        indexes = b"\0" if self.sources[schema_id].format is Format.PROTOBUF else b""
        return summary(self.violations(prefix(schema_id) + indexes + payload))

    def encode(self, value, schema_id=1):
        """With the format's own library. A Protobuf value is the message's keyword arguments."""
        if not self.sources:
            return json.dumps(value).encode()
        writer = self.sources[schema_id]
        if writer.format is Format.AVRO:
            return prefix(schema_id) + avro_bytes(for_fastavro(_parsed(writer)), value)
        if writer.format is Format.PROTOBUF:
            return (
                prefix(schema_id)
                + b"\0"
                + new_message(_parsed(writer).message_class, value).SerializeToString()
            )
        return prefix(schema_id) + json.dumps(value).encode()

    def __call__(self, value, schema_id=1):
        return summary(self.violations(self.encode(value, schema_id)))


def source(format, schema, **more):
    if isinstance(schema, SchemaSource):
        return schema
    text = schema if format == "protobuf" else json.dumps(schema)
    return SchemaSource(Format(format), text, "events.raw-value version 1", **more)
