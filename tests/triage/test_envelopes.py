"""Dead letters inside an envelope: what is masked, and how a corrected value is written."""

import json

import pytest

from tests.producers.recipes import relay
from tests.support.streams import contract_text, field
from tests.support.topics import Record, unique
from tests.validation.test_envelopes import FORMS, compact, wrapped

SECRET = "ada@example.com"
CONTACT = field("contact", "object", physicalType="jsonb", properties=[field("email", classification="pii")])
QTY = field("qty", "integer", logicalTypeOptions={"minimum": 1})


@pytest.fixture
def rejected(kafka, tmp_path):
    """Runs records through the gateway. Gives the clean topic, and the arguments of `dlq` for its letters."""

    def run(records, *fields, **settings):
        topic, path = unique("sales"), tmp_path / "c.yaml"
        path.write_text(contract_text(*fields, topic=topic, settings=settings))
        kafka.create(f"{topic}.raw")
        kafka.produce(f"{topic}.raw", records)
        relay(kafka, tmp_path, path)
        return topic, (path, "-b", kafka.address)

    return run


@pytest.mark.parametrize("envelope", dict.fromkeys(name for name, *_ in FORMS))
def test_a_classified_value_stays_masked_in_each_form_and_in_a_string(cli, rejected, envelope):
    row = {"qty": 0, "contact": json.dumps({"email": SECRET, "city": "Oslo"})}
    records = [
        Record(compact(wrap(row)), SECRET.encode(), headers)
        for name, wrap, headers in FORMS
        if name == envelope
    ]
    _, letters = rejected(records, QTY, CONTACT, envelope=envelope)
    shown = cli("dlq", "list", *letters, "--format", "json").json_lines
    assert len(shown) == len(records)
    for letter in shown:
        text = json.dumps(letter)
        assert SECRET not in text
        assert ("Oslo" in text) == ("data_base64" not in text)
    assert SECRET not in cli("dlq", "show", *letters, "--limit", "9").out
    assert SECRET in cli("dlq", "show", *letters, "--reveal").out


def struct(**fields):
    return {"type": "struct", "fields": [each | {"field": name} for name, each in fields.items()]}


STATED = struct(
    qty={"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
    rate=struct() | {"name": "io.debezium.data.VariableScaleDecimal"},
    at={"type": "int64", "name": "io.debezium.time.MicroTimestamp"},
    attrs={"type": "string", "name": "io.debezium.data.Json"},
)
BAD = {"qty": "AA==", "rate": {"scale": 0, "value": "AQ=="}, "at": 0, "attrs": "{}"}
PLAIN = {"qty": 2, "rate": 0.125, "at": "1970-01-01T00:00:01Z", "attrs": {"a": 1}}
STORED = {"qty": "AMg=", "rate": {"scale": 3, "value": "fQ=="}, "at": 1_000_000, "attrs": '{"a": 1}'}


@pytest.mark.parametrize(
    ("settings", "bad", "corrected", "stored"),
    [
        ({"envelope": "connect"}, *(wrapped(row, STATED) for row in (BAD, PLAIN, STORED))),
        (
            {"envelope": "debezium"},
            *(wrapped({"op": "c", "after": row}, struct(after=STATED)) for row in (BAD, PLAIN, STORED)),
        ),
        ({"decimals": "base64"}, {"qty": "AA=="}, {"qty": 2}, {"qty": "AMg="}),
        ({"envelope": "outbox"}, '{"qty": 0}', {"qty": 2}, '{"qty": 2}'),
    ],
    ids=["connect", "debezium", "base64", "outbox"],
)
def test_a_corrected_value_is_stored_as_its_producer_would(
    cli, kafka, rejected, tmp_path, settings, bad, corrected, stored
):
    topic, letters = rejected([Record(compact(bad))], QTY | {"physicalType": "NUMERIC(9,2)"}, **settings)
    [line] = cli("dlq", "export", *letters).json_lines
    (file := tmp_path / "letters.jsonl").write_text(json.dumps(line | {"value": corrected}))
    assert cli("validate", letters[0], file).status == 0
    assert cli("dlq", "replay", *letters, "--from", file, "--execute").status == 0
    relay(kafka, tmp_path, letters[0])
    assert list(map(json.loads, kafka.values(topic))) == [stored]
