"""Reads an option's name and value, without asking what they mean."""

from __future__ import annotations

from gateway.errors import SchemaError
from gateway.formats.protobuf.files import OptionValue, Setting
from gateway.formats.protobuf.scanner import Scanner

DEEPEST = 64
"""How deep messages, or an option's values, may lie in one another. protoc allows messages half of it."""

_CLOSING = {"{": "}", "<": ">", "(": ")", "[": "]"}


def read_setting(scanner: Scanner, depth: int = 0) -> Setting:
    """Reads `name = value` or, within braces, `name: value`."""
    name = _name(scanner)
    if scanner.accept("."):
        return Setting(name, (read_setting(scanner, deeper(scanner, depth)),))
    if not (scanner.accept("=") or scanner.accept(":") or scanner.token in ("{", "<", "[")):
        raise scanner.unexpected('"="')
    return Setting(name, read_value(scanner, depth))


def read_value(scanner: Scanner, depth: int = 0) -> OptionValue:
    if scanner.at_string:
        return scanner.string()
    if scanner.token not in ("{", "<", "["):
        return "-" * scanner.accept("-") + scanner.dotted("a value")
    closing, depth = _CLOSING[scanner.take()], deeper(scanner, depth)
    values: list[OptionValue] = []
    settings: list[Setting] = []
    while not scanner.accept(closing):
        if closing == "]":
            values.append(read_value(scanner, depth))
        else:
            settings.append(read_setting(scanner, depth))
        if scanner.token in (",", ";"):
            scanner.take()
    return values if closing == "]" else tuple(settings)


def deeper(scanner: Scanner, depth: int) -> int:
    if depth >= DEEPEST:
        raise SchemaError(f"it is nested more than {DEEPEST} deep; flatten it", scanner.place)
    return depth + 1


def _name(scanner: Scanner) -> str:
    if scanner.token not in ("(", "["):
        return scanner.word("an option's name")
    closing, name = _CLOSING[scanner.take()], scanner.dotted()
    while scanner.accept("/"):  # The type URL of an Any.
        name = scanner.dotted()
    scanner.expect(closing)
    return f"({name})"
