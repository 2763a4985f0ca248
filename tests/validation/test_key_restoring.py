import random

import pytest

from gateway.keys.changelog import REWIND, unpack_entry
from gateway.keys.state import MemoryBudget
from tests.support.streams import HOUR, NOON, Partition, field, stream_of

ID = field("id", primaryKey=True)


def within(window):
    return stream_of(ID, settings={"uniqueWithin": window})


def read(partition, keys, batch=100, pace=1000):
    """A key of None is a record with an error, which leaves no row."""
    for key in keys:
        partition.judge({} if key is None else {"id": str(key)}, NOON + partition.offset * pace)
        if partition.offset % batch == 0:
            partition.commit()
    partition.commit()


def remembered(partition, keys, timestamp=NOON):
    found = {key for key in keys if partition.codes({"id": str(key)}, timestamp) == ["duplicate"]}
    partition.rollback()
    return found


@pytest.mark.parametrize("written_by", ["this release", "the first release"])
def test_the_rows_of_a_second_reading_replace_those_of_the_first(written_by):
    partition = Partition(stream_of(ID))
    read(partition, [key if key % 2 else None for key in range(1000)])
    partition.restart(at=0)
    read(partition, range(1000))
    if written_by == "the first release":
        partition.changelog = [entry for entry in partition.changelog if unpack_entry(entry)[0] != REWIND]
        partition.bookmark = None
    partition.restart()
    assert remembered(partition, range(1000)) == set(range(1000))


def test_a_second_reading_that_leaves_no_row_still_voids_the_first():
    partition = Partition(stream_of(ID))
    read(partition, range(1000))
    partition.restart(at=400)
    read(partition, [None] * 600)
    partition.restart()
    assert remembered(partition, range(1000)) == set(range(400))


@pytest.mark.parametrize("seed", range(4))
def test_a_restore_gives_the_memory_of_a_process_that_read_only_the_last_readings(seed):
    chance, history, partition = random.Random(seed), [], Partition(within("1h"))
    for reading in range(8):
        keys = [chance.choice([None, f"{reading}-{n}"]) for n in range(chance.choice([50, 3000, 9000]))]
        history += keys
        read(partition, keys, chance.choice([7, 900]))
        if chance.random() < 0.6:
            del history[chance.randrange(len(history)) :]
            partition.restart(at=len(history))
        else:
            partition.restart()
        calm = Partition(within("1h"))
        read(calm, history, 5000)
        assert len(partition.key_state) == len(calm.key_state)
        sample = list(filter(None, history))[::23]
        assert remembered(partition, sample) == remembered(calm, sample)


def test_a_restore_starts_where_the_window_starts_again_and_again():
    partition = Partition(within("1h"))
    for lap in range(3):
        read(partition, range(lap * 36_000, (lap + 1) * 36_000))
        held = len(partition.key_state)
        assert partition.restart() <= held / 100 + 2
        assert len(partition.key_state) == held


def test_a_longer_window_reads_back_the_keys_that_it_covers():
    partition = Partition(within("1h"))
    read(partition, range(20_000))
    partition.stream = within("10h")
    partition.restart()
    assert len(partition.key_state) == 20_000


def test_keys_that_the_cap_took_come_back_under_a_higher_cap_and_expired_ones_do_not():
    partition = Partition(within("2h"), MemoryBudget(200_000))
    read(partition, range(30_000))
    assert len(partition.key_state) < 3600
    partition.restart()
    assert partition.budget.used_bytes <= 200_000
    assert partition.key_state.window_seconds < 3600
    partition.budget.max_bytes = 2**30
    assert partition.restart() < 120
    assert remembered(partition, [30_000 - 7000], NOON + 8 * HOUR) == {30_000 - 7000}


def test_an_ordered_key_with_many_rows_is_not_evicted_for_them():
    stream = stream_of(
        field("id"), field("step", "integer"), settings={"orderedBy": {"key": ["id"], "field": "step"}}
    )
    partition = Partition(stream, MemoryBudget(300_000))
    partition.judge({"id": "quiet", "step": 5})
    for step in range(20_000):
        partition.judge({"id": "busy", "step": step})
        if step % 500 == 499:
            partition.commit()
    partition.restart()
    assert (len(partition.key_state), partition.key_state.evicted) == (2, 0)
    assert partition.codes({"id": "quiet", "step": 4}) == ["out_of_order"]
