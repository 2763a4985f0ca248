"""The checker names each way in which outputs can be wrong."""

import fastavro
import pytest

from tests.chaos.checker import check
from tests.support.topics import Record

FIELDS = [
    {"name": name, "type": kind} for name, kind in (("id", "long"), ("amount", "long"), ("note", "string"))
]
SCHEMAS = {1: fastavro.parse_schema({"type": "record", "name": "Order", "fields": FIELDS})}


def sent(number, order_id):
    value = b"\x00\x00\x00\x00\x01" + bytes([2 * order_id]) + b"\x02\x04ok"
    return Record(value, b"key", [("number", b"%d" % number)], 1000, 0, number)


def letter(record, code):
    about = {"reason": f"{code}: why", "partition": 0, "offset": record.offset, "timestamp": 1000}
    headers = [(f"__contract.{name}", str(value).encode()) for name, value in about.items()]
    return record._replace(headers=record.headers + headers)


FIRST, SECOND, REPEAT = sent(0, 1), sent(1, 2), sent(2, 1)
LETTER = letter(REPEAT, "duplicate")


@pytest.mark.parametrize(
    ("forwarded", "dead_letters", "problems"),
    [
        ([FIRST, SECOND], [LETTER], {}),
        ([FIRST], [LETTER], {"lost": [1]}),
        ([FIRST, SECOND], [], {"lost": [2]}),
        ([FIRST, SECOND, SECOND], [LETTER], {"repeated": [1]}),
        ([FIRST, SECOND], [letter(SECOND, "duplicate"), LETTER], {"repeated": [1]}),
        ([SECOND, FIRST], [LETTER], {"out of order": [0]}),
        ([FIRST, SECOND, REPEAT], [], {"misjudged": [2]}),
        ([FIRST], [letter(SECOND, "duplicate"), LETTER], {"misjudged": [1]}),
        ([FIRST, SECOND], [letter(REPEAT, "range")], {"misjudged": [2]}),
        ([FIRST, SECOND._replace(value=b"")], [LETTER], {"altered": [1]}),
        ([FIRST, SECOND._replace(partition=1)], [LETTER], {"altered": [1]}),
        ([FIRST, SECOND, sent(9, 9)], [LETTER], {"invented": [9]}),
    ],
)
def test_a_wrong_output_is_named(forwarded, dead_letters, problems):
    assert check({0: [FIRST, SECOND, REPEAT]}, SCHEMAS, forwarded, dead_letters).problems == problems
