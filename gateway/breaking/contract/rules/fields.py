"""The rules on a stream's fields and their allowed values."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.breaking.contract.changes import altered
from gateway.breaking.contract.matching import is_demanded, outline
from gateway.breaking.contract.pairs import AddedField, FieldPair, RemovedField, RequirementPair, ValuesPair
from gateway.breaking.contract.rules.base import BOTH, MAJOR, MINOR, PRODUCERS, contract_rule
from gateway.breaking.rules import Breach
from gateway.contract.checks import Check, value_set
from gateway.contract.model import Field

_SYNONYMS = {"int": "integer", "bool": "boolean", "text": "string", "varchar": "string", "numeric": "decimal"}


@contract_rule(RemovedField, "A field is removed.", MAJOR)
def field_removed(pair: RemovedField) -> Iterator[Breach]:
    message = f"the field {pair.path} was removed"
    yield Breach(pair.holder, message, outline(pair.old), "removed", paths=(pair.path,))


@contract_rule(AddedField, "An optional field is added.", MINOR)
def field_added(pair: AddedField) -> Iterator[Breach]:
    if not is_demanded(pair.new):
        message = f"the optional field {pair.path} was added"
        yield Breach(pair.new.place, message, None, outline(pair.new), paths=(pair.path,))


@contract_rule(
    AddedField, "A required field is added, or an optional one becomes required.", MAJOR, breaks=PRODUCERS
)
def required_added(pair: AddedField) -> Iterator[Breach]:
    if is_demanded(pair.new):
        message = f"the required field {pair.path} was added, which breaks producers"
        yield Breach(pair.new.place, message, None, outline(pair.new), paths=(pair.path,))


@required_added.also(RequirementPair)
def _made_required(pair: RequirementPair) -> Iterator[Breach]:
    if pair.blocks:
        message = f"{pair.paths[0]} is now required, which breaks producers"
        yield Breach(pair.place, message, pair.old_text, pair.new_text, paths=pair.paths)


@contract_rule(RequirementPair, "A required field becomes optional.", MAJOR)
def required_loosened(pair: RequirementPair) -> Iterator[Breach]:
    if pair.blocked:
        message = f"{pair.paths[0]} is no longer required, which breaks consumers"
        yield Breach(pair.place, message, pair.old_text, pair.new_text, paths=pair.paths)


@contract_rule(FieldPair, "A field gets another `name` or `physicalName`.", MAJOR, breaks=BOTH)
def field_renamed(pair: FieldPair) -> Iterator[Breach]:
    old, new, path = pair.old, pair.new, pair.path
    if pair.nested:
        return
    if old.name != new.name:
        message = f"the field {path} was renamed to {path.removesuffix(old.name)}{new.name}"
        yield Breach(new.place, message, old.name, new.name, paths=(path,))
    elif old.wire_name != new.wire_name:
        message = f"the field {path} has another physicalName"
        yield Breach(new.place, message, old.wire_name, new.wire_name, paths=(path,))


@contract_rule(
    FieldPair, "A field gets another logical or physical type, or its encryption changes.", MAJOR, breaks=BOTH
)
def field_retyped(pair: FieldPair) -> Iterator[Breach]:
    old, new, path = pair.old, pair.new, pair.path

    def retyped(what: str, before: object, after: object) -> Breach:
        subject = path if new.name else f"what {path} holds"
        return altered(f"{what} of {subject}", before, after, new.place, path)

    if old.type != new.type:
        yield retyped("the type", old.type, new.type)
    elif _physical(old) != _physical(new):
        yield retyped("the physical type", old.physical_type, new.physical_type)
    if old.encrypted != new.encrypted:
        yield retyped("the encryption", *("encrypted" if each.encrypted else "plain" for each in (old, new)))


@contract_rule(ValuesPair, "An allowed value is removed.", MAJOR, breaks=PRODUCERS)
def value_removed(pair: ValuesPair) -> Iterator[Breach]:
    if removed := _beyond(pair.old, pair.new):
        yield _about_values(pair, f"no longer allows {removed}, which breaks producers")


@contract_rule(ValuesPair, "An allowed value is added, and the baseline has no `openEnum`.", MAJOR)
def value_added(pair: ValuesPair) -> Iterator[Breach]:
    if not pair.is_open and (added := _beyond(pair.new, pair.old)):
        yield _about_values(pair, f"now allows {added} and had no openEnum, which breaks consumers")


@contract_rule(ValuesPair, "An allowed value is added under `openEnum`.", MINOR)
def open_value_added(pair: ValuesPair) -> Iterator[Breach]:
    if pair.is_open and (added := _beyond(pair.new, pair.old)):
        yield _about_values(pair, f"now also lists {added}")


def _physical(field: Field) -> tuple[str, str]:
    name, _, size = "".join((field.physical_type or "").lower().split()).partition("(")
    return _SYNONYMS.get(name, name), size


def _beyond(check: Check, other: Check) -> str:
    """Lists the values that `check` allows and `other` does not."""
    others = value_set(other.value)
    extra = tuple(value for key, value in value_set(check.value).items() if key not in others)
    return check.model_copy(update={"value": extra}).phrase().removeprefix("is one of ")


def _about_values(pair: ValuesPair, words: str) -> Breach:
    old, new = pair.old.phrase(), pair.new.phrase()
    return Breach(pair.new.place, f"{pair.path} {words}", old, new, paths=(pair.path,))
