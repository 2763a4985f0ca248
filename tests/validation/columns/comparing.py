"""Judges the same records with the columns and without, and requires one outcome."""

import math
from collections import Counter

from gateway.guarantees.tally import Tally
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.validation.batches import Records, Screener
from gateway.violations import first_error

NOW = 1_893_456_000_000


def batch_of(values, first=0, *, keys=None, headers=None, timestamps=None):
    nothing = [None] * len(values)
    offsets = list(range(first, first + len(values)))
    return Records(values, keys or nothing, headers or nothing, timestamps or [NOW] * len(values), offsets)


class Comparison:
    """Keeps a partition's keys for each back end, from one batch to the next."""

    def __init__(self, validator, least=1):
        self.validator, self._least = validator, least
        self.seen = Counter()
        self.by_column = []
        self._key_states = [KeyStateStore(validator.stream, MemoryBudget(10**8)) for _ in range(2)]

    def __call__(self, batch):
        """Gives the verdicts. Raises AssertionError where the two back ends differ in anything."""
        batch = batch if isinstance(batch, Records) else batch_of(batch, self.seen["records"])
        (reference, key_state), size = self._key_states, len(batch.values)
        expected_tally, tally = Tally(self.validator.stream), Tally(self.validator.stream)
        expected = [self._check(batch, index, reference, expected_tally) for index in range(size)]

        verdicts, self.by_column = [[] for _ in range(size)], [False] * size
        screening = Screener(self.validator, least_records=self._least).screen(
            [batch], tally, has_key_state=True
        )
        for index in screening.to_ask(0, key_state, math.inf):
            verdicts[index] = self._check(batch, index, key_state, tally)
        screening.tally()
        self.by_column = screening.passes.tolist()

        for value, got, wanted in zip(batch.values, verdicts, expected, strict=True):
            assert got == wanted, f"the columns gave {got} for {value!r}, and the validator {wanted}"
        assert _counts(tally) == _counts(expected_tally)
        assert key_state.pending_entries() == reference.pending_entries()
        for each in self._key_states:
            each.commit()
        assert len(key_state) == len(reference)
        rejected = sum(first_error(each) is not None for each in expected)
        self.seen.update(
            records=size, rejected=rejected, clean=expected.count([]), columns=sum(self.by_column)
        )
        return verdicts

    def _check(self, batch, index, key_state, tally):
        value, key, headers, timestamp, offset = (column[index] for column in batch[:5])
        timestamp = None if timestamp == -1 else timestamp
        return list(self.validator.check(value, key, headers, timestamp, offset, key_state, tally))


def _counts(tally):
    own = [getattr(tally, name) for name in Tally.__slots__ if name not in ("event_times", "of_type")]
    return (
        own,
        list(map(sorted, tally.event_times)),
        {name: _counts(each) for name, each in tally.of_type.items()},
    )


def damaged(random, data, neighbour):
    """Gives the record with one of the faults that a reader which shares a buffer could overlook."""
    at, choice = random.randrange(len(data) + 1), random.randrange(8)
    if choice == 0:  # What is missing is just what the next record starts with.
        return data[:at]
    if choice == 1:
        return data + neighbour[: random.choice([1, 2, len(neighbour)])]
    if choice == 2:  # A length that reaches into the next record, or to its very end.
        reach = len(data) - at - 1 + random.choice([1, 2, len(neighbour)])
        return data[:at] + _varint(reach * random.choice([1, 2])) + data[at + 1 :]
    if choice == 3:
        edge = 2 ** random.choice([31, 32, 33, 56, 62, 63, 64, 69]) + random.choice([-2, -1, 0, 1])
        return data[:at] + _varint(edge) + data[at + 1 :]
    if choice == 4 and at < len(data):  # The same number, padded.
        return data[:at] + bytes([data[at] | 128, 0]) + data[at + 1 :]
    if choice == 5 and at < len(data):
        return data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :]
    replacement = random.choice(
        [b"", b"\0", b"\x01", b"\x80", b"\xc3", b"\xff", b"\xed\xa0\x80", random.randbytes(1)]
    )
    return data[:at] + replacement + data[at + random.choice([0, 1, 1, len(replacement)]) :]


def _varint(number):
    groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])
