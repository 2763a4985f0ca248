"""The versions that paths and addresses have in them."""

from __future__ import annotations

import re
from typing import NamedTuple

_NUMBER = r"(?:0|[1-9][0-9]{0,2})"
# Without a `v`, only dots or Iglu's three hyphenated numbers make a version: `sensor_1_2` is a name.
_VERSION = re.compile(
    rf"(?<![^\W_])(?<![0-9][.-])(?:[vV]{_NUMBER}(?:[._-]{_NUMBER}){{0,2}}"
    rf"|{_NUMBER}(?:\.{_NUMBER}){{1,2}}|(?P<iglu>{_NUMBER}-{_NUMBER}-{_NUMBER}))(?![^\W_]|[._-][0-9])"
)


class Version(NamedTuple):
    series: tuple[str, int]
    """The path without its version, and the major number."""
    numbers: tuple[int, ...]
    is_iglu: bool


def version_of(name: str) -> Version | None:
    if not (found := list(_VERSION.finditer(name))):
        return None
    digits = re.findall("[0-9]+", found[-1][0])
    # It can stand in a folder's name too, or be a folder for each number.
    path = re.sub(rf"(?<![0-9]){'[._/-]'.join(digits)}(?![0-9])", "*", name)
    return Version((path, int(digits[0])), (*map(int, digits), 0, 0)[:3], bool(found[-1]["iglu"]))


def is_next_major(old: str, new: str) -> bool:
    """Tells whether two names differ only in their version, and the new one has a higher major."""
    before, after = version_of(old), version_of(new)
    return bool(before and after and before.series[0] == after.series[0] and before.series < after.series)
