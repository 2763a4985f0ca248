"""One contract gives one verdict on a record, however the record is written."""

import json
import os
from random import Random

import pytest
from google.protobuf.json_format import ParseDict

from gateway.authoring.lint import lint_contract
from gateway.contract.loading import parse_contract
from gateway.guarantees.tally import Tally
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.validation.validator import Validator
from tests.validation.harness import avro_bytes, contract_text
from tests.validation.random_streams import START, RandomStream

NOW = int(START.timestamp()) * 1000


def as_json(value):
    return json.dumps(value, default=lambda moment: moment.isoformat())


def validator_for(case, folder, format, file=None, schema=None):
    settings = case.settings | ({"schemaFile": file} if file else {})
    if file:
        (folder / file).write_text(schema if format == "protobuf" else json.dumps(schema))
    written = json.loads(contract_text(case.properties, format, framing="none", **settings))
    written["schema"][0]["quality"] = case.quality
    contract = parse_contract(json.dumps(written), folder / "events.odcs.yaml")
    assert [each.message for each in lint_contract(contract) if each.severity == "error"] == []
    return Validator(contract.streams[0])


def judged(validator, records):
    """Each record's violations, then what the guarantees counted."""
    key_state, tally = KeyStateStore(validator.stream, MemoryBudget(10**6)), Tally(validator.stream)
    verdicts = []
    for offset, each in enumerate(records):
        if isinstance(each, bytes):
            found = validator.check(each, None, None, NOW, offset, key_state, tally)
        else:
            found = validator.check_plain(
                each, timestamp=NOW, offset=offset, key_state=key_state, tally=tally
            )
        assert "secret" not in str(found)
        verdicts.append(sorted((each.code, each.rule, each.field or "", each.severity) for each in found))
    return [*verdicts, list(tally.counts), tally.event_times]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_STREAMS", "40"))))
def test_avro_protobuf_json_and_plain_data_get_the_same_verdicts(seed, tmp_path):
    case = RandomStream(Random(seed))
    records = [case.value() for _ in range(25)]
    texts = [as_json(each).encode() for each in records]
    documents = [json.loads(text) for text in texts]
    avro = validator_for(case, tmp_path, "avro", "events.avsc", case.avro())
    protobuf = validator_for(case, tmp_path, "protobuf", "events.proto", case.protobuf())
    with_schema = validator_for(case, tmp_path, "json", "events.json", case.json_schema())
    messages = [ParseDict(each, protobuf.schema.message_class()).SerializeToString() for each in documents]

    expected = judged(validator_for(case, tmp_path, "json"), texts)
    assert judged(avro, [avro_bytes(case.avro(), each) for each in records]) == expected
    assert judged(protobuf, messages) == expected
    assert judged(with_schema, texts) == expected
    for validator in (avro, protobuf, with_schema):
        assert judged(validator, records) == expected
        assert judged(validator, documents) == expected
