"""The rules on `buf.validate` options: a tighter one rejects stored records, a removed one
drops a promise.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, duration_pb2, field_mask_pb2, message_factory, timestamp_pb2
from google.protobuf.descriptor_pool import DescriptorPool

from gateway.breaking.protobuf.model import Element, Field, Message, raw_values, unknown_fields
from gateway.breaking.protobuf.pairs import FieldPair, MessagePair
from gateway.breaking.rules import READERS_OF_OLD_DATA, Breach, Category, rule
from gateway.findings import Party
from gateway.formats.protobuf.bundled import bundled_file
from gateway.formats.protobuf.labels import is_repeated
from gateway.violations import Severity

_EXTENSION = 1159
_IGNORE_ALWAYS = 3
_STREAM = [Category.STREAM]
_TIGHTER = "restore the old rule; a new one can start as a warning in the contract"
_BOUNDS = {"gt": ("lower", 1), "gte": ("lower", 0), "lt": ("upper", -1), "lte": ("upper", 0)}

Terms = dict[str, Any]
"""Such as `{"string.min_len": 3}`."""


@cache
def _pool() -> DescriptorPool:
    pool = DescriptorPool()
    for module in (descriptor_pb2, duration_pb2, field_mask_pb2, timestamp_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    validate = bundled_file("buf/validate/validate.proto")
    assert validate
    pool.Add(validate)
    return pool


def _terms_in(options: Any, rules: str, prefix: str = "") -> Terms:
    data = b"".join(raw_values(options.SerializeToString(), _EXTENSION))
    if not data:
        return {}
    message_class = message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"buf.validate.{rules}"))
    return dict(_flatten(message_class.FromString(data), prefix))


def _flatten(rules: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field, value in rules.ListFields():
        name = prefix + field.name
        if field.name == "example" or (value is False and field.name not in ("const", "strict")):
            continue
        if field.name.startswith("min_") and value == 0:
            continue
        if field.name in ("cel", "cel_expression"):  # An id or a message can be reworded freely.
            yield from (
                (f"{prefix}cel({' '.join(getattr(v, 'expression', v).split())})", True) for v in value
            )
        elif field.name == "oneof":
            yield from ((f"oneof({', '.join(sorted(v.fields))})", int(v.required)) for v in value)
        elif is_repeated(field):
            yield name, frozenset(map(_plain, value))
        elif field.message_type and field.message_type.file.package == "buf.validate":
            yield from _flatten(value, f"{name}.")
        else:
            yield name, _plain(value)
    for unknown in unknown_fields(rules):  # A project's own predefined rules.
        yield f"{prefix}({unknown.field_number})", str(unknown.data)


def _plain(value: Any) -> Any:
    if hasattr(value, "nanos"):
        return value.seconds + value.nanos / 1e9 if value.nanos else value.seconds
    return " ".join(str(value).split()) if hasattr(value, "DESCRIPTOR") else value


def _terms(element: Element[Any]) -> Terms:
    if isinstance(element, Field):
        return {} if element.in_map_entry else _terms_in(element.proto.options, "FieldRules")
    terms = _terms_in(element.proto.options, "MessageRules")
    for oneof in element.proto.oneof_decl:
        terms |= _terms_in(oneof.options, "OneofRules", f"{oneof.name}.")
    return terms


def _by_purpose(terms: Terms) -> dict[str, str]:
    """Returns each term's name, under a key that `gt` shares with `gte`, and `int32.gt` with `int64.gt`."""
    keys = {}
    for name in terms:
        scope, _, last = name.rpartition(".")
        scope = scope.replace("32", "64")
        keys[f"{scope}.{_BOUNDS[last][0] if last in _BOUNDS else last}"] = name
    return keys


def _changes(pair: FieldPair | MessagePair) -> Iterator[tuple[str, Breach]]:
    """Yields each changed term, as `tightened`, `loosened` or `removed`."""
    old, new = _terms(pair.old), _terms(pair.new)
    old_names, new_names = _by_purpose(old), _by_purpose(new)
    for key in old_names | new_names:
        before, after = old_names.get(key), new_names.get(key)
        if verdict := _verdict(before, old.get(before or ""), after, new.get(after or "")):
            was, now = _shown(before, old), _shown(after, new)
            message = f"{pair.title} has a {verdict} buf.validate rule: {was} is now {now}"
            yield verdict, Breach(pair.new.span(), message, was, now)


def _verdict(old_name: str | None, old: Any, new_name: str | None, new: Any) -> str | None:
    term, old_term = (new_name or old_name or "").rpartition(".")[2], (old_name or "").rpartition(".")[2]
    if term == "ignore":  # Higher values skip more.
        before, after = old or 0, new or 0
        return None if before == after else "tightened" if after < before else "removed"
    if term == "strict":  # True unless it is set.
        before, after = old is not False, new is not False
        return None if before == after else "tightened" if after else "loosened"
    if old_name is None or new_name is None:
        return "removed" if old_name else "tightened"
    if term in _BOUNDS:
        old, new = _bound(old_term, old, old_name), _bound(term, new, new_name)
    if old == new:
        return None
    if term in ("gt", "gte", "not_in") or term.startswith(("min_", "oneof(")):
        return "loosened" if new < old else "tightened"
    if term in ("lt", "lte", "in", "within") or term.startswith("max_"):
        return "loosened" if new > old else "tightened"
    return "tightened"  # Such as another pattern, which cannot be shown to accept all that the old one did.


def _bound(term: str, value: float, name: str) -> tuple[float, int]:
    step = _BOUNDS[term][1]
    is_integer = name.split(".")[-2].endswith(("32", "64"))
    return (value + step, 0) if is_integer else (value, step)


def _shown(name: str | None, terms: Terms) -> str:
    if name is None:
        return "none"
    value = terms[name]
    return name if value is True else f"{name} = {sorted(value) if isinstance(value, frozenset) else value!r}"


def _tightened(pair: FieldPair | MessagePair) -> Iterator[Breach]:
    yield from (breach for verdict, breach in _changes(pair) if verdict == "tightened")
    if isinstance(pair.old, Message) and isinstance(pair.new, Message):
        for number, field in pair.new.fields.items():
            if number not in pair.old.fields and (term := _refusing_absence(field)):
                message = f"the new field {field.full_name} must meet {term}, and stored records lack it"
                fix = "make it optional and not required, or set ignore = IGNORE_IF_ZERO_VALUE"
                yield Breach(field.span(), message, "absent", term, fix, element=field.full_name)


def _refusing_absence(field: Field) -> str | None:
    """Returns a term that a record without the field fails. Without presence, the zero value is validated."""
    terms = _terms(field)
    if terms.get("ignore") == _IGNORE_ALWAYS:
        return None
    if terms.get("required"):
        return "required"
    if terms.get("ignore") or field.cardinality not in ("implicit presence", "repeated", "map"):
        return None
    own = {name.partition(".")[2]: name for name in terms if name.count(".") == 1}
    refusing = [term for term, name in own.items() if _refuses_zero(term, terms[name], field.kind)]
    bounds = {_BOUNDS[term][0]: terms[name] for term, name in own.items() if term in _BOUNDS}
    # Bounds that cross exclude a range, and a value need meet only one of them.
    if len(bounds) == 2 and bounds["lower"] > bounds["upper"] and len(_BOUNDS.keys() & refusing) < 2:
        refusing = [term for term in refusing if term not in _BOUNDS]
    return _shown(own[refusing[0]], terms) if refusing else None


def _refuses_zero(term: str, value: Any, kind: str) -> bool:
    if term in _BOUNDS:
        return bool({"gt": value >= 0, "gte": value > 0, "lt": value <= 0, "lte": value < 0}[term])
    if term in ("in", "not_in"):
        return all(value) == (term == "in")
    if term == "pattern":  # RE2 has syntax that Python lacks, and such a pattern is let through.
        with suppress(re.error), warnings.catch_warnings(action="ignore"):
            return re.search(value, "") is None
    if value is True and kind in ("string", "bytes"):  # A format, such as `email`.
        return term not in ("uri_ref", "strict")
    return bool(value) and term.startswith(("min_", "len", "const", "prefix", "suffix", "contains"))


def _removed(pair: FieldPair | MessagePair) -> Iterator[Breach]:
    return (breach for verdict, breach in _changes(pair) if verdict == "removed")


def _loosened(pair: FieldPair | MessagePair) -> Iterator[Breach]:
    return (breach for verdict, breach in _changes(pair) if verdict == "loosened")


_WRITERS, _READERS = (*READERS_OF_OLD_DATA, Party.PRODUCERS), (Party.OLD_READERS,)
_PROMISE = "restore the rule, or upgrade first the consumers that rely on it"
_KINDS: dict[type[FieldPair | MessagePair], str] = {FieldPair: "field", MessagePair: "message"}
RULES = [
    rule(
        pair,
        _STREAM,
        f"No `buf.validate` rule of a {noun} is {what}.",
        breaks=breaks,
        fix=fix,
        severity=severity,
        id=f"{noun.upper()}_NO_{verb}_VALIDATION",
    )(check)
    for pair, noun in _KINDS.items()
    for verb, what, check, breaks, fix, severity in (
        ("TIGHTEN", "added or tightened", _tightened, _WRITERS, _TIGHTER, Severity.ERROR),
        ("DELETE", "removed", _removed, _READERS, _PROMISE, Severity.ERROR),
        ("LOOSEN", "loosened", _loosened, _READERS, _PROMISE, Severity.WARNING),
    )
]
