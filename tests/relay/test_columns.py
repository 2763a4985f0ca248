"""Large batches go by column, with the outcome that the validator alone would give."""

import json
from random import Random

from tests.support.pipeline import KEYED_FIELDS
from tests.support.topics import Record
from tests.validation.harness import avro_bytes, record

SCHEMA = record(id="long", amount="long", note="string")
PARTITIONS = 3


def test_a_backlog_passes_by_column_and_its_keys_survive_a_restart(pipeline):
    (pipeline.folder / "order.avsc").write_text(json.dumps(SCHEMA))
    pipeline.write(KEYED_FIELDS, format="avro", framing="none", schemaFile="order.avsc")
    pipeline.create(partitions=PARTITIONS)
    random, seen, good, codes = Random(1), set(), [], []

    def send(numbers):
        records = []
        for number in numbers:
            amount, note = -1 if random.random() < 0.01 else 5, "odd" if random.random() < 0.01 else "ok"
            value = avro_bytes(SCHEMA, {"id": number, "amount": amount, "note": note})
            records.append(Record(value, b"%d" % number, partition=number % PARTITIONS))
            if amount < 0 or number in seen:
                codes.append("range" if amount < 0 else "duplicate")
            else:
                seen.add(number)
                good.append(value)
        pipeline.send(records)

    send(random.randrange(number + 1) if random.random() < 0.02 else number for number in range(20_000))
    gateway = pipeline.start().ready()
    gateway.await_metric("records_total", 20_000)
    by_column, by_validator = (
        gateway.metric("checked_records_total", path=path) for path in ("columns", "validator")
    )
    assert by_column + by_validator == 20_000
    assert by_column > 15_000
    gateway.stop()

    send(range(19_000, 22_000))
    pipeline.drain()
    assert sorted(pipeline.forwarded(len(good))) == sorted(good)
    assert sorted(pipeline.codes(len(codes))) == sorted(codes)
