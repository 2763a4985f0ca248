"""A new framing, registry or envelope is one class, and one line that lists it."""

import json
from types import SimpleNamespace

import pytest

from gateway.contract.loading import load_contracts
from gateway.formats.source import Dialect, Format, SchemaSource
from gateway.registry.catalog import Catalog
from gateway.registry.factory import REGISTRIES, connect
from gateway.registry.settings import RegistrySettings
from gateway.validation.validator import Validator
from gateway.wire.envelopes import ENVELOPES
from gateway.wire.envelopes.base import Envelope
from gateway.wire.framing import FRAMINGS
from gateway.wire.framing.protocol import Frame, Framing, FramingError
from tests.support.streams import check, contract_text, field
from tests.support.topics import Record, unique
from tests.validation.harness import avro_bytes, record, summary

SCHEMA = record(body=record("Body", total="long"))
URL = "http://127.0.0.1:1/toy"


class IdInAHeader(Framing):
    uses_registry = True

    def __init__(self, stream, side):
        self.headers = frozenset({"toy-id"})

    def read(self, data, headers, limits):
        if (named := dict(headers or ()).get("toy-id")) is None:
            raise FramingError("it has no header toy-id")
        return Frame(int(named), data, 0)

    def locate(self, frame, schema, message_type):
        return schema, 0


class OneSchema:
    dialect = Dialect("toy")

    def __init__(self, settings):
        self.url = settings.url
        self._source = SchemaSource(Format.AVRO, json.dumps(SCHEMA), "the toy schema")

    def close(self):
        self._source = None

    def versions(self, subject, known=None):
        label = self._source.label
        yield SimpleNamespace(subject=subject, version=1, id=7, ids=(7,), label=label, source=self._source)

    def schema(self, schema_id):
        return self._source if schema_id == 7 else None

    def locate(self, schema_id, ours):
        return None


class InBody(Envelope):
    row = "body"


@pytest.fixture
def contract(monkeypatch, tmp_path):
    monkeypatch.setitem(FRAMINGS, "toy", IdInAHeader)
    monkeypatch.setitem(ENVELOPES, "toy", InBody())
    monkeypatch.setitem(REGISTRIES, "", OneSchema)
    total = field("total", "integer", logicalTypeOptions={"maximum": 100})
    settings = {"format": "avro", "framing": "toy", "envelope": "toy"}
    rows = check("all", check="noRows", query="SELECT total FROM {object}")
    (path := tmp_path / "c.yaml").write_text(
        contract_text(total, topic=unique("toy"), settings=settings, quality=[rows])
    )
    return path


def sale(total, named=b"7"):
    return Record(avro_bytes(SCHEMA, {"body": {"total": total}}), headers=named and [("toy-id", named)])


def test_the_validator_and_the_commands_take_them_up(cli, kafka, contract):
    [stream] = load_contracts([contract])[0].streams
    validator = Validator(stream, values=Catalog(connect(RegistrySettings(URL)), stream.subjects).resolve)
    records = [sale(1), sale(101), sale(1, b"8"), sale(1, None)]
    verdicts = [summary(validator.check(each.value, None, each.headers, None)) for each in records]
    assert verdicts == [[], ["range total"], ["unknown_schema"], ["framing"]]

    linted = cli("lint", contract, "--registry", URL)
    assert (linted.status, "no subject" in linted.out) == (0, False)
    kafka.create(stream.topic)
    kafka.produce(stream.topic, records)
    *lines, _ = cli("audit", contract, "-b", kafka.address, "--registry", URL, "--format", "json").json_lines
    rules = {each["rule"]: each for each in lines}
    assert (sorted(rules["all"]["rows"]), rules["readable"]["offending"]) == ([[1], [101]], 2)
