from datetime import UTC, datetime

import pytest

from gateway.breaking.contract import check


@pytest.fixture
def today(monkeypatch):
    """Set the day for the check and for git: `today("2031-03-03")`."""

    def set_to(day):
        moment = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)

        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return moment

        monkeypatch.setattr(check, "datetime", Clock)
        monkeypatch.setenv("GIT_COMMITTER_DATE", moment.isoformat())

    set_to("2031-03-03")
    return set_to
