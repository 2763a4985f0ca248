import random
import tracemalloc
from importlib import import_module
from pathlib import Path

import pytest

from gateway.errors import GatewayError
from gateway.keys.state import KeyStateStore, MemoryBudget
from tests.support.streams import DAY, HOUR, NOON, Partition, field, stream_of

STORED = Path(__file__).parents[1] / "stored"
ID = field("id", primaryKey=True)
YEAR_9000 = 221_845_392_000_000


def hourly():
    return stream_of(ID, settings={"uniqueWithin": "1h"})


def keyed_and_ordered():
    settings = {"uniqueWithin": "1h", "orderedBy": {"key": ["till"], "field": "step"}}
    return stream_of(ID, field("till", "integer"), field("step", "integer"), settings=settings)


def fill(partition, keys, start=NOON, pace=1000):
    for number, key in enumerate(keys):
        assert partition.codes({"id": str(key)}, start + number * pace) == []
        if number % 500 == 499:
            partition.commit()
    partition.commit()


def unruly_records(count, seed):
    """Repeats of old and new keys, with timestamps that wander, lag by hours and leap ahead."""
    chance = random.Random(seed)
    for number in range(count):
        key = chance.randrange(number + 1) if chance.random() < 0.3 else number
        usual, original = NOON + number * 2000 + chance.randrange(60_000), NOON + key * 2000
        time = chance.choices([usual, original, YEAR_9000], [80, 19.9, 0.1])[0]
        yield {"id": str(key), "till": chance.randrange(900), "step": number - chance.randrange(200)}, time


@pytest.mark.parametrize("seed", range(3))
def test_no_batch_boundary_abort_restart_or_rewind_changes_a_verdict(seed):
    records, chance = list(unruly_records(12_000, seed)), random.Random(seed)
    calm = Partition(keyed_and_ordered())
    expected = [calm.judge(*record) for record in records]
    calm.commit()
    assert {violation.code for found in expected for violation in found} == {"duplicate", "out_of_order"}
    assert len(calm.key_state) < expected.count([]) * 0.7, "keys must have expired on the way"

    shaken = Partition(keyed_and_ordered())
    while shaken.committed < len(records):
        for offset in range(
            shaken.offset, min(shaken.offset + chance.choice([1, 70, 900, 2500]), len(records))
        ):
            assert shaken.judge(*records[offset]) == expected[offset]
        fate = chance.random()
        shaken.rollback() if fate < 0.2 else shaken.commit()
        if fate > 0.85:
            shaken.restart(at=chance.choice([None, None, shaken.committed, max(0, shaken.committed - 333)]))
    assert len(shaken.key_state) == len(calm.key_state)


def test_verdicts_on_orderly_timestamps_are_those_of_a_memory_that_never_forgets():
    partition, chance, seen, time = Partition(hourly()), random.Random(1), {}, NOON
    for number in range(15_000):
        time += chance.choices([500, 30 * 60_000], [2000, 1])[0]
        key = str(chance.randrange(9000))
        repeat = key in seen and time - seen[key] <= HOUR
        assert partition.codes({"id": key}, time) == (["duplicate"] if repeat else [])
        if not repeat:
            seen[key] = time
        if number % 700 == 0:
            partition.commit()


@pytest.mark.parametrize("gap", [0, 5000], ids=["among others", "alone in its block"])
def test_one_far_future_timestamp_expires_nothing(gap):
    partition = Partition(hourly())
    fill(partition, range(3000), pace=1)
    partition.offset += gap
    partition.judge({"id": "stray"}, YEAR_9000)
    partition.offset += gap
    fill(partition, range(3000, 6000), NOON + 3000, pace=1)
    assert partition.codes({"id": "0"}, NOON + 6000) == ["duplicate"]


def test_old_keys_are_freed_even_behind_a_far_future_timestamp():
    partition = Partition(hourly())
    partition.judge({"id": "stray"}, YEAR_9000)
    fill(partition, range(20_000))
    assert 3600 <= len(partition.key_state) < 3600 + 4096
    assert (partition.key_state.evicted, partition.key_state.window_seconds) == (0, 3600)


def test_at_the_cap_the_oldest_keys_of_any_partition_go_and_the_window_shows_it():
    budget, stream = MemoryBudget(400_000), stream_of(ID)
    older, newer = Partition(stream, budget), Partition(stream, budget)
    fill(older, range(4096))
    fill(newer, range(4096), NOON + 2 * HOUR)
    assert budget.used_bytes <= budget.max_bytes
    assert (newer.key_state.evicted, newer.key_state.window_seconds) == (0, 86_400)
    assert older.key_state.evicted == 4096 - len(older.key_state) > 0
    assert older.key_state.window_seconds == len(older.key_state)  # They came one a second.
    assert older.codes({"id": "4095"}) == ["duplicate"]
    assert older.codes({"id": "0"}) == []

    newer.key_state.close()
    older.key_state.close()
    assert budget.used_bytes == 0


def test_evicting_from_a_partition_in_mid_batch_leaves_it_able_to_roll_back():
    budget, stream = MemoryBudget(300_000), hourly()
    waiting, busy = Partition(stream, budget), Partition(stream, budget)
    fill(waiting, range(3000))
    for key in range(3000, 7000):
        waiting.judge({"id": str(key)}, NOON + key * 1000)
    fill(busy, range(4000), NOON + DAY)
    waiting.rollback()
    assert waiting.key_state.evicted
    assert waiting.codes({"id": "2999"}) == ["duplicate"]
    fill(waiting, range(3000, 20_000), NOON + 3_000_000)
    assert len(waiting.key_state) <= 4096


@pytest.mark.parametrize("ordered", [False, True])
def test_a_key_takes_under_150_bytes_and_no_more_than_the_budget_assumes(ordered):
    settings = {"orderedBy": {"key": ["id"], "field": "step"}} if ordered else {}
    stream = stream_of(field("id", unique=not ordered), field("step", "integer"), settings=settings)
    budget, chance, sizes = MemoryBudget(2**30), random.Random(0), []
    import_module("gateway.keys.buckets")  # NumPy is no part of a key.
    tracemalloc.start()
    key_state = KeyStateStore(stream, budget)
    [window] = key_state.windows.values()
    for offset in range(25_000):
        window.remember(chance.randbytes(16), offset, NOON, bytes(32 * ordered))
        if offset % 1000 == 999:
            key_state.commit()
            sizes.append((tracemalloc.get_traced_memory()[0], budget.used_bytes, 150 * len(key_state)))
    tracemalloc.stop()
    # The table grows several times on the way, and is at its emptiest just after that.
    assert all(used <= assumed < most for used, assumed, most in sizes[5:])


def test_a_large_batch_is_split_into_entries_that_kafka_accepts():
    partition = Partition(stream_of(ID))
    for key in range(30_000):
        partition.judge({"id": str(key)})
    partition.commit()
    assert [len(entry) <= 900_000 for entry in partition.changelog] == [True, True]
    partition.restart()
    assert len(partition.key_state) == 30_000


def test_entries_of_another_key_definition_are_ignored():
    before = Partition(stream_of(ID, field("email")))
    fill(before, ["a"])
    after = Partition(stream_of(field("id"), field("email", primaryKey=True)))
    assert before.key_state.serves(stream_of(ID))
    assert not before.key_state.serves(after.stream)
    assert not before.key_state.serves(hourly())
    after.changelog = before.changelog
    after.restart(at=1)
    assert after.codes({"email": "a"}) == []


def stored_entries():
    return [bytes.fromhex(line) for line in (STORED / "changelog-1.hex").read_text().splitlines()]


def test_a_changelog_of_format_1_is_still_read_and_written():
    partition = Partition(keyed_and_ordered())
    partition.judge({"id": "né-1", "till": 7, "step": 40})
    partition.judge({"id": "né-2", "till": 7, "step": 41}, NOON + 1)
    assert partition.key_state.pending_entries() == stored_entries()

    partition.changelog = stored_entries()
    partition.restart(at=2)
    assert partition.codes({"id": "né-2", "till": 7, "step": 40}) == ["duplicate", "out_of_order"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda entry: entry[:3] + b"\2" + entry[4:], "format 2"),
        (lambda entry: entry[:-1], "no gateway wrote"),
        (lambda entry: b"", "no gateway wrote"),
        (lambda entry: b'{"some": "other producer"}', "no gateway wrote"),
    ],
)
def test_an_entry_that_cannot_be_read_is_an_error_and_not_a_silent_loss_of_keys(damage, message):
    partition = Partition(keyed_and_ordered())
    partition.changelog = [damage(stored_entries()[0])]
    with pytest.raises(GatewayError, match=message):
        partition.restart(at=10)
