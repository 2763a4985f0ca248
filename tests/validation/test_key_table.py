import random
import tracemalloc

import pytest

from gateway.keys.buckets import Buckets
from gateway.keys.rows import ROW, offset_at
from gateway.keys.table import RowTable


def digests(chance, count, crowded):
    """With `crowded`, a third share a bucket, some of them their tag or half of their hash too."""
    found = [chance.randbytes(16) for _ in range(count)]
    for index in range(0, count * crowded, 3):
        shared = chance.choice([slice(4, 8), slice(4, 9), slice(0, 8)])
        digest = bytearray(found[index])
        digest[shared] = bytes(16)[shared]
        found[index] = bytes(digest)
    return found


@pytest.mark.parametrize("crowded", [False, True])
@pytest.mark.parametrize("rank", [b"", bytes(32)])
@pytest.mark.parametrize("seed", range(3))
def test_the_table_agrees_with_a_dict_while_it_grows_and_shrinks(seed, rank, crowded):
    chance = random.Random(seed)
    keys, table = digests(chance, 30_000, crowded), RowTable(ROW.size + len(rank))
    model, offset, horizon = {}, 0, 0
    for step in range(60):
        batch = {}
        for key in chance.choices(keys, k=chance.choice([1, 40, 300, 4000])):
            batch[key], offset = ROW.pack(key, offset, step) + rank, offset + 1
        table.put(batch)
        model |= batch
        if chance.random() < 0.2:
            horizon = chance.randint(horizon, offset)
            kept = {key: row for key, row in model.items() if offset_at(row, 0) >= horizon}
            table.forget(horizon, len(model) - len(kept))
            model = kept
        asked = chance.sample(keys, 1000)
        found = [row if row and offset_at(row, 0) >= horizon else None for row in map(table.find, asked)]
        assert found == list(map(model.get, asked))
        indexes = set(table.find_all(asked))
        assert {n for n, row in enumerate(found) if row} <= indexes
        assert all(table.find(asked[index]) for index in indexes)


@pytest.mark.parametrize("crowded", [False, True])
def test_loading_keeps_each_keys_last_row_and_names_the_others(crowded):
    chance, table = random.Random(0), RowTable(ROW.size)
    keys = chance.choices(digests(chance, 8000, crowded), k=20_000)
    rows, replaced = [ROW.pack(key, offset, 0) for offset, key in enumerate(keys)], []
    for start in range(0, len(rows), 1500):
        replaced += table.load(b"".join(rows[start : start + 1500]))
    last = {key: offset for offset, key in enumerate(keys)}
    assert all(table.find(key) == rows[offset] for key, offset in last.items())
    assert sorted([*replaced, *last.values()]) == list(range(len(rows)))


def test_forgotten_rows_give_their_memory_back():
    chance = random.Random(0)
    rows = b"".join(ROW.pack(chance.randbytes(16), offset, 0) for offset in range(50_000))
    tracemalloc.start()
    buckets = Buckets(ROW.size)
    buckets.put(rows)
    buckets.forget(40_000, 40_000)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 10_000 * ROW.size < held < 10_000 * 64
