"""The numbers and names in a `.proto` text.

History is scanned, not compiled: an old file may import what is long gone, and there are hundreds of them.
"""

from __future__ import annotations

import re
from functools import lru_cache

from gateway.breaking.numbering import NumberedMember
from gateway.formats.protobuf.compiler import package_of

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|(/\*.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w.]+|\S)""", re.DOTALL
)
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_AFTER_BLOCK = re.compile(r"(?<=\n\})\n")
_NUMBERED = re.compile(
    r"(?:(repeated) |optional |required )?(?:(.+) )?(\w+) = (- )?(0[xX][0-9a-fA-F]+|[0-9]+)"
)


def short_type(written: str) -> str:
    """Returns a type without packages or spaces, so that it reads the same from text and from descriptors."""
    return re.sub(r"[\w.]*\.", "", written.replace(" ", ""))


@lru_cache(maxsize=4096)
def outline(text: str) -> dict[str, list[NumberedMember]]:
    """Returns the fields of each message and the values of each enum, by full name.

    Raises ValueError for the usual ways not to compile: no record was written with such a version.
    """
    if "<<<<<<<" in text and _CONFLICT.search(text):
        raise ValueError("a merge is unfinished")
    package = package_of(text)
    try:
        # Most declarations are the same as in the version before, and so are scanned once.
        return {
            name: members
            for part in _AFTER_BLOCK.split(text)
            for name, members in _scan(package, part).items()
        }
    except ValueError:
        return _scan(package, text)


@lru_cache(maxsize=65536)
def _scan(package: str, text: str) -> dict[str, list[NumberedMember]]:
    types: dict[str, list[NumberedMember]] = {}
    # For each open block: the scope of names in it, and the list that takes its numbers.
    blocks: list[tuple[str, list[NumberedMember]]] = [(package, [])]
    words: list[str] = []
    brackets = 0
    for token in filter(None, _TOKEN.findall(text)):
        if brackets or token == "[":
            brackets += (token == "[") - (token == "]")
        elif token not in ("{", "}", ";"):
            words.append(token)
        else:
            scope, members = blocks[-1]
            if member := _slot(words):
                if "=" in member.type or (
                    member.type and any(each.number == member.number for each in members)
                ):
                    raise ValueError("a semicolon is missing, or a number is used twice")
                members.append(member)
            if token == "{":
                blocks.append(_open(words, scope, members, types))
            elif token == "}" and len(blocks) > 1:
                blocks.pop()
            words = []
    if words or brackets or len(blocks) > 1:
        raise ValueError("a statement is unfinished")
    return types


def _open(
    words: list[str], scope: str, members: list[NumberedMember], types: dict[str, list[NumberedMember]]
) -> tuple[str, list[NumberedMember]]:
    if len(words) == 2 and words[0] in ("message", "enum"):
        name = words[1]
    elif len(words) >= 4 and words[-4] == "group":
        name = words[-3]
    else:
        return scope, members if words[:1] == ["oneof"] else []
    full_name = f"{scope}.{name}".lstrip(".")
    return full_name, types.setdefault(full_name, [])


def _slot(words: list[str]) -> NumberedMember | None:
    if words[:1] == ["option"] or not (match := _NUMBERED.fullmatch(" ".join(words))):
        return None
    repeated, written, name, minus, digits = match.groups()
    is_octal = re.fullmatch("0[0-7]+", digits)
    number = int(digits, 16 if "x" in digits.lower() else 8 if is_octal else 10)
    if written == "group":
        written, name = name, name.lower()
    return NumberedMember(
        -number if minus else number, name, ("repeated " if repeated else "") + short_type(written or "")
    )
