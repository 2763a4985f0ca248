"""Changes to a stream's fields."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from gateway.authoring.phrases import check_phrase
from gateway.breaking.contract.blocking import paired_rules, rule_changes
from gateway.breaking.contract.changes import BOTH, PRODUCERS, Change, altered, described, paired
from gateway.breaking.contract.essence import expression_essence, value_set
from gateway.breaking.contract.remainder import unclassified
from gateway.breaking.contract.rules import ContractRule
from gateway.contract.model import Field
from gateway.contract.terms import Check, CheckKind
from gateway.errors import Place

_UTC = {"utc", "etc/utc", "z", "zulu", "etc/zulu", "gmt", "etc/gmt", "uct", "etc/uct", "+00:00"}
_SYNONYMS = {"int": "integer", "bool": "boolean", "text": "string", "varchar": "string", "numeric": "decimal"}


def field_changes(
    olds: Sequence[Field], news: Sequence[Field], holder: Place, prefix: str = ""
) -> Iterator[Change]:
    pairs = list(paired(olds, news, lambda field: field.name, lambda field: field.wire_name))
    for old, new in _with_renames(pairs):
        if old and new:
            yield from _names(old, new, prefix)
            yield from _kept(old, new, prefix + old.name)
        elif old:
            path = prefix + old.name
            message = f"the field {path} was removed"
            yield Change(ContractRule.FIELD_REMOVED, message, holder, _outline(old), "removed", (path,))
        elif new:
            yield _added(new, prefix + new.name)


def _with_renames(pairs: list[tuple[Field | None, Field | None]]) -> list[tuple[Field | None, Field | None]]:
    """Where one field goes and its like comes, it was renamed."""
    gone = [old for old, new in pairs if old and not new]
    come = [new for old, new in pairs if new and not old]
    if len(gone) == len(come) == 1 and _likeness(gone[0]) == _likeness(come[0]):
        return [*(pair for pair in pairs if all(pair)), (gone[0], come[0])]
    return pairs


def _likeness(field: Field) -> Hashable:
    return _outline(field), field.definition, field.description, len(field.checks), len(field.children)


def _outline(field: Field) -> str:
    return f"{'required' if _demanded(field) else 'optional'} {field.type or 'value'}"


def _demanded(field: Field) -> bool:
    refuses_null = (check.blocks and None in check.value for check in _of_kind(field, CheckKind.MISSING))
    return field.required or any(refuses_null)


def _of_kind(field: Field, kind: CheckKind) -> list[Check]:
    return [check for check in field.checks if check.kind is kind]


def _added(new: Field, path: str) -> Change:
    if _demanded(new):
        message = f"the required field {path} was added, which breaks producers"
        return Change(
            ContractRule.REQUIRED_ADDED, message, new.place, None, _outline(new), (path,), PRODUCERS
        )
    message = f"the optional field {path} was added"
    return Change(ContractRule.FIELD_ADDED, message, new.place, None, _outline(new), (path,))


def _names(old: Field, new: Field, prefix: str) -> Iterator[Change]:
    path = prefix + old.name
    if old.name != new.name:
        message = f"the field {path} was renamed to {prefix}{new.name}"
        yield Change(ContractRule.FIELD_RENAMED, message, new.place, old.name, new.name, (path,), BOTH)
    elif old.wire_name != new.wire_name:
        message = f"the field {path} has another physicalName"
        yield Change(
            ContractRule.FIELD_RENAMED, message, new.place, old.wire_name, new.wire_name, (path,), BOTH
        )


def _kept(old: Field, new: Field, path: str) -> Iterator[Change]:
    yield from (replace(change, breaks=BOTH) for change in _types(old, new, path))
    yield from _meanings(old, new, path)
    yield from _checks(old, new, path)
    for what, before, after in (
        ("the classification", old.classification, new.classification),
        ("openEnum", old.open_enum or None, new.open_enum or None),
    ):
        if before != after:
            yield altered(ContractRule.SETTING_CHANGED, f"{what} of {path}", before, after, new.place)
    yield from described(path, old, new, lambda _: new.place, "description", "tags")
    yield from unclassified(old, new, path, new.place)
    yield from field_changes(old.fields, new.fields, new.place, f"{path}.")
    blank = Field(name="", wire_name="", place=new.place)
    for old_part, new_part in ((old.items, new.items), (old.keys, new.keys)):
        if old_part or new_part:
            yield from _kept(old_part or blank, new_part or blank, path)


def _types(old: Field, new: Field, path: str) -> Iterator[Change]:
    def retyped(what: str, before: object, after: object) -> Change:
        subject = path if new.name else f"what {path} holds"
        return altered(ContractRule.FIELD_RETYPED, f"{what} of {subject}", before, after, new.place, path)

    if old.type != new.type:
        yield retyped("the type", old.type, new.type)
    elif _physical(old) != _physical(new):
        yield retyped("the physical type", old.physical_type, new.physical_type)
    if old.encrypted != new.encrypted:
        yield retyped("the encryption", *("encrypted" if each.encrypted else "plain" for each in (old, new)))


def _physical(field: Field) -> tuple[str, str]:
    name, _, size = "".join((field.physical_type or "").lower().split()).partition("(")
    return _SYNONYMS.get(name, name), size


def _meanings(old: Field, new: Field, path: str) -> Iterator[Change]:
    def zone(name: str | None) -> Hashable:
        return "UTC" if name and name.lower() in _UTC else name

    for what, before, after, substance in (
        ("definition", old.definition, new.definition, str),
        ("unit", old.unit, new.unit, str),
        ("transformLogic", old.transform_logic, new.transform_logic, expression_essence),
        ("derivation", old.derivation, new.derivation, expression_essence),
        ("time zone", old.time_zone, new.time_zone, zone),
    ):
        if before != after and (None in (before, after) or substance(before) != substance(after)):
            place = (new.derivation_place if what == "derivation" else None) or new.place
            yield altered(ContractRule.MEANING_CHANGED, f"the {what} of {path}", before, after, place, path)


def _checks(old: Field, new: Field, path: str) -> Iterator[Change]:
    for before, after in paired_rules(old.checks, new.checks):
        changes = list(rule_changes(before, after, new.place, path))
        kind = next(check.kind for check in (after, before) if check)
        if kind is CheckKind.REQUIRED and old.required != new.required:
            changes[0] = _requirement(changes[0], path, required=new.required)
        elif before and after and kind is CheckKind.ALLOWED and (before.blocks or old.open_enum):
            values = list(_values(before, after, path, is_open=old.open_enum))
            # They say more than "tightened" does, but nothing of a change in severity.
            changes = values + (changes[1:] if values and before.severity == after.severity else changes)
        yield from changes


def _requirement(change: Change, path: str, *, required: bool) -> Change:
    if required:
        rule, message = ContractRule.REQUIRED_ADDED, f"{path} is now required, which breaks producers"
    else:
        rule, message = (
            ContractRule.REQUIRED_LOOSENED,
            f"{path} is no longer required, which breaks consumers",
        )
    return replace(change, rule=rule, message=message)


def _values(old: Check, new: Check, path: str, *, is_open: bool) -> Iterator[Change]:
    def beyond(check: Check, other: Check) -> str:
        others = value_set(other.value)
        extra = tuple(value for key, value in value_set(check.value).items() if key not in others)
        return check_phrase(check.model_copy(update={"value": extra})).removeprefix("is one of ")

    def change(rule: ContractRule, message: str) -> Change:
        return Change(rule, message, new.place, check_phrase(old), check_phrase(new), (path,))

    if removed := beyond(old, new):
        message = f"{path} no longer allows {removed}, which breaks producers"
        yield replace(change(ContractRule.VALUE_REMOVED, message), breaks=PRODUCERS)
    if (added := beyond(new, old)) and is_open:
        yield change(ContractRule.OPEN_VALUE_ADDED, f"{path} now also lists {added}")
    elif added:
        message = f"{path} now allows {added} and had no openEnum, which breaks consumers"
        yield change(ContractRule.VALUE_ADDED, message)
