"""The columns never pass a record that the validator would not, and they count and remember alike."""

from collections import Counter

import numpy as np
import pytest

from gateway.keys.window import KeyWindow
from gateway.validation.columns import expressions, store
from gateway.validation.columns.buffer import Buffer
from tests.validation.columns.cases import compare

SEEDS = 400


@pytest.mark.parametrize("first", range(0, SEEDS, 100))
def test_the_back_ends_agree_on_random_schemas_contracts_and_damage(first):
    seen = Counter()
    for seed in range(first, first + 100):
        try:
            seen += compare(seed)
        except AssertionError as error:
            error.add_note(f"with the seed {seed}")
            raise
    # Columns that asked about everything would agree too.
    assert seen["good columns"] > 0.8 * seen["good clean"] > 1000
    assert seen["rejected"] > 5000


def without_overflow(symbol, left, right, arithmetic=expressions.arithmetic):
    return arithmetic(symbol, left, right)[0], np.False_


def with_any_end(self, records, where=np.True_, ask=store.ColumnStore.ask):
    if records is not self.records.ids:
        ask(self, records, where)


def with_padding(self, at, varints_at=Buffer.varints_at):
    values, after, faulty = varints_at(self, at)
    return values, after, faulty & False


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (expressions, "arithmetic", without_overflow),
        (store.ColumnStore, "ask", with_any_end),
        (store.ColumnStore, "check_texts", lambda self: None),
        (Buffer, "varints_at", with_padding),
        (KeyWindow, "count_free", lambda self, digests: len(digests)),
    ],
)
def test_a_planted_fault_is_found(owner, name, fault, monkeypatch):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError):
        for seed in range(SEEDS):
            compare(seed)
