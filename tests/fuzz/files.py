"""Any bytes, as a contract, a schema, a file of records or a frame, are read or refused with a reason."""

import io
from contextlib import suppress
from pathlib import Path

from gateway.contract.loading import parse_contract
from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource
from gateway.samples.files import read_entries
from gateway.textfiles import decode_text
from gateway.wire.resolver import Resolver
from tests.fuzz.records import EXAMPLES, validators

PATH = Path("fuzzed.yaml")
_NESTED = SchemaSource(
    Format.PROTOBUF, 'syntax = "proto3"; message A { message B {} } message C {}', "fuzzed"
)
_RESOLVER = Resolver(Stream.without_rules("registry"), None, lambda _: _NESTED, any_schema=True)


def _contract(data):
    parse_contract(decode_text(data, PATH), PATH)


def _schema(format):
    def read(data):
        schema = parse_schema(SchemaSource(format, decode_text(data, PATH), "fuzzed"))
        validator = next(each for each in validators() if each.stream.format is format)
        validator.compiled_for(schema)

    return read


def _records(data):
    list(read_entries(io.BytesIO(data), Path("fuzzed"), validators()[len(data) % len(validators())]))


def _frame(data):
    _RESOLVER.resolve(data, [("__value_schema_id", data)] if len(data) % 2 else None)


READERS = [_contract, _schema(Format.AVRO), _schema(Format.JSON), _records, _frame]


def seeds():
    for number, pattern in enumerate(["*.yaml", "../avro/*.avsc", "*.schema.json", "*.jsonl"]):
        for path in EXAMPLES.glob(pattern):
            yield bytes([number]) + path.read_bytes()


def test_one_input(data):
    with suppress(UsageError):
        READERS[data[0] % len(READERS)](data[1:]) if data else None
