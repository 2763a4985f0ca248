"""Seeded streams of three kinds, each with a validator and good records for it."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from google.protobuf.json_format import ParseDict

from gateway.contract.loading import parse_contract
from gateway.limits import DEFAULT_LIMITS
from gateway.validation.validator import Validator
from tests.support.messages import new_message
from tests.validation.columns.comparing import Comparison, damaged
from tests.validation.columns.random_rules import RandomRules
from tests.validation.harness import avro_bytes, contract_text
from tests.validation.random_schemas import RandomAvro
from tests.validation.random_streams import RandomStream


def validator_of(format, schema, properties=(), quality=(), settings=None, limits=DEFAULT_LIMITS):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "events.proto" if format == "protobuf" else "events.avsc")
        file.write_text(schema if format == "protobuf" else json.dumps(schema))
        text = contract_text(properties, format, framing="none", schemaFile=file.name, **settings or {})
        written = json.loads(text)
        written["schema"][0]["quality"] = list(quality)
        (stream,) = parse_contract(json.dumps(written), Path(folder, "events.odcs.yaml")).streams
        return Validator(stream, limits=limits)


def few_rules(random, count):
    format = random.choice(["avro", "protobuf"])
    case = RandomRules(random, format)
    schema, values = case.schema(), [case.value() for _ in range(count)]
    validator = validator_of(format, schema, case.properties, case.quality, case.settings)
    if format == "avro":
        return validator, [avro_bytes(schema, each) for each in values]
    return validator, [
        new_message(validator.schema.message_class, each).SerializeToString() for each in values
    ]


def many_rules(random, count):
    """Nested and renamed fields, keys and guarantees, often in Debezium's envelope."""
    case, format = RandomStream(random), random.choice(["avro", "protobuf"])
    schema, values = (
        case.avro() if format == "avro" else case.protobuf(),
        [case.value() for _ in range(count)],
    )
    validator = validator_of(format, schema, case.properties, case.quality, case.settings)
    if format == "avro":
        return validator, [avro_bytes(schema, each) for each in values]
    documents = json.loads(json.dumps(values, default=lambda moment: moment.isoformat()))
    return validator, [
        ParseDict(each, validator.schema.message_class()).SerializeToString() for each in documents
    ]


def no_rules(random, count):
    """Any Avro schema, recursive ones too."""
    avro = RandomAvro(random)
    schema = avro.record()
    return validator_of("avro", schema), [avro_bytes(schema, avro.value(schema)) for _ in range(count)]


KINDS = [few_rules, few_rules, few_rules, many_rules, no_rules]


def compare(seed, good=60, batches=1):
    """Compares the back ends on a seed's good records, and then on batches in which half are damaged."""
    random = Random(seed)
    validator, records = KINDS[seed % len(KINDS)](random, good)
    comparison, damaged_count = Comparison(validator), 0
    comparison(records)
    seen = Counter({f"good {name}": count for name, count in comparison.seen.items()})
    for _ in range(batches):
        batch = random.choices(records, k=2 * good)
        for index in random.sample(range(len(batch)), good):
            whole, batch[index] = batch[index], damaged(random, batch[index], batch[(index + 1) % len(batch)])
            damaged_count += whole != batch[index]
        comparison(batch)
    return seen + comparison.seen + Counter(damaged=damaged_count)
