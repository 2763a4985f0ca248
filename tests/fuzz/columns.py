"""Any bytes, beside good records of a random stream, get the same verdict with the columns and without."""

from functools import cache
from random import Random

from tests.validation.columns.cases import KINDS
from tests.validation.columns.comparing import Comparison

STREAMS = 64


@cache
def stream(number):
    return KINDS[number % len(KINDS)](Random(number), 4)


def seeds():
    return (bytes([number]) + record for number in range(STREAMS) for record in stream(number)[1])


def test_one_input(data):
    if data:
        validator, (before, after, *_) = stream(data[0] % STREAMS)
        Comparison(validator)([before, data[1:], after, data[1:]])
