"""What another process uses. Linux only, for its CPU clock and /proc."""

import time
from contextlib import suppress
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    # What clock_getcpuclockid(3) returns, which Python does not wrap.
    return time.clock_gettime(~pid << 3 | 2)


def mebibytes(pid: int, *, peak: bool = False) -> float:
    """Resident memory."""
    return _status(pid, "VmHWM" if peak else "VmRSS") / 1024


def threads(pid: int) -> int:
    return _status(pid, "Threads")


def connections(pid: int) -> int:
    count = 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += descriptor.readlink().name.startswith("socket:")
    return count


def _status(pid: int, key: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{key}:")[2].split()[0])
