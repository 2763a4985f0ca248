"""Works out what one process can hold: Kafka clients take open files and thread-local keys."""

from __future__ import annotations

import math
import sys
from contextlib import suppress

from gateway.errors import UsageError
from gateway.relay.scheduling import READING_AT_ONCE
from gateway.wording import counted

# A stream has up to two clients, and each holds one of the process's 1,024 thread-local keys.
MOST_STREAMS = 480
_STREAMS_AT_START = 350
_OWN_FILES = 64


def shards_for(streams: int) -> int:
    """Gives how many processes must share out so many streams, with room for more to come."""
    return max(1, math.ceil(streams / _STREAMS_AT_START))


def require_room(streams: int, brokers: int) -> None:
    """Raises this process's soft limit of open files as far as it goes, and UsageError if that is too low."""
    if streams > MOST_STREAMS:
        raise UsageError(
            f"one process runs at most {MOST_STREAMS} streams; restart the gateway, which then shares them "
            "out among more processes"
        )
    # A client has a pipe for each of its threads, one of them for each broker, and a socket for most.
    needed = _OWN_FILES + (2 * streams + min(streams, READING_AT_ONCE)) * (5 + 3 * brokers)
    if (limit := _raise_open_files(needed)) < needed:
        raise UsageError(
            f"{counted(streams, 'stream')} on {counted(brokers, 'broker')} can need {needed:,} open files, "
            f"and the hard limit is {limit:,}; raise it with `ulimit -n {needed}`, or systemd's LimitNOFILE"
        )


def _raise_open_files(needed: int) -> int:
    if sys.platform == "win32":
        return needed
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return needed
    with suppress(ValueError, OSError):
        wanted = max(soft, 2 * needed) if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
