from datetime import UTC, datetime

import pytest

from gateway.console.filters import Filters

NOW = datetime(2030, 1, 31, 14, 29, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "pinned"),
    [
        ("2h", "2030-01-31T12:30:00Z"),
        (" 2h ago ", "2030-01-31T12:30:00Z"),
        ("now-2h", "2030-01-31T12:30:00Z"),
        ("9:05", "2030-01-31T09:05:00Z"),
        ("23:00", "2030-01-30T23:00:00Z"),
        ("yesterday", "2030-01-30T00:00:00Z"),
        ("2030-01-31", "2030-01-31T00:00:00Z"),
        ("2030-01-31 14:02 UTC", "2030-01-31T14:02:00Z"),
        ("2030-01-31T14:02:00+01:00", "2030-01-31T13:02:00Z"),
        ("1896098520", "2030-01-31T14:02:00Z"),
        ("1896098520250", "2030-01-31T14:02:00.250Z"),
    ],
)
def test_a_time_is_pinned_however_it_is_typed_and_then_stays(typed, pinned):
    filters = Filters.of({"since": typed}).pinned(NOW)
    assert (filters.since, filters.until) == (pinned, "2030-01-31T14:30:00Z")
    assert filters.pinned(NOW.replace(year=2031)) == filters
