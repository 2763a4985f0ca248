"""Carries the conditions and tags of a Confluent `ruleSet` into a first contract."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gateway.authoring.init.document import FirstContract
from gateway.authoring.init.schema_properties import Property
from gateway.authoring.init.sources import written
from gateway.authoring.init.yaml_text import Comment
from gateway.binding.record import RecordBinding, bind_contract
from gateway.cel.syntax import MACROS, Node, parse
from gateway.cel.tokens import ExpressionError
from gateway.codegen.scope import Scope
from gateway.contract.loading import parse_contract
from gateway.contract.model import Expression, Stream
from gateway.formats.schemas import Schema
from gateway.formats.shapes import Kind, Shape
from gateway.formats.source import Format, SchemaSource
from gateway.rule_sets.checking import runnable_conditions
from gateway.rule_sets.compiler import RuleCompiler, field_constants
from gateway.rule_sets.conditions import Condition, gap_sentence
from gateway.rule_sets.views import Fields, Place
from gateway.validation import expression_findings

_NOT_CARRIED = "which a contract's rule cannot say alike; `registryRules: warn` tries it from the registry"


class _UntranslatableError(Exception):
    """A contract's rule would mean something else."""


def carry_rule_set(first: FirstContract, schema: Schema, source: SchemaSource) -> None:
    fields = Fields(schema.format, source.rule_set)
    places = list(fields.walk(schema.shape))
    tags = {
        each.path: each.tags | ({"encrypted"} if each.tags & source.encrypted_tags else set())
        for each in places
    }
    if "envelope" not in first.settings:
        _tag(first.properties, "", tags)
    conditions, gaps = runnable_conditions(schema, fields)
    stream = parse_contract(written(first), Path("contract.odcs.yaml")).streams[0] if conditions else None
    for condition in conditions:
        assert stream
        rule = condition.rule
        try:
            text = _checked(stream, _translated(condition, schema, fields, places))
        except _UntranslatableError:
            gaps[rule] = _NOT_CARRIED
        else:
            about = {"name": rule.name, "description": rule.doc or None}
            first.quality.append(about | {"type": "custom", "engine": "cel", "implementation": text})
    first.quality += [Comment(f"Left out: {gap_sentence(rule, why)}.") for rule, why in gaps.items()]


def _tag(properties: list[Property], above: str, tags: Mapping[str, frozenset[str]]) -> None:
    for described in properties:
        if found := tags.get(path := above + described["name"]):
            described["tags"] = sorted(found)
        while inner := described.get("items") or described.get("map", {}).get("value"):
            described = inner
        _tag(described.get("properties") or [], f"{path}.", tags)


def _checked(stream: Stream, text: str) -> str:
    rule = Expression(name="carried", text=text, place=stream.place)
    findings = expression_findings(bind_contract(stream.model_copy(update={"expressions": (rule,)})))
    if stream.envelope or not text or any(each.rule != "EXPRESSION_NULLABLE" for each in findings):
        raise _UntranslatableError
    return text


def _translated(condition: Condition, schema: Schema, fields: Fields, places: list[Place]) -> str:
    # An unset Protobuf field has its default in Confluent's rules, and is null in a contract's.
    unset = {each.member.name for each in places if each.member.tracks_presence}
    if schema.format is Format.PROTOBUF and not unset.isdisjoint(condition.words):
        raise _UntranslatableError
    if not condition.of_fields:
        return _guarded(condition, {"message": "this"}, always=False)
    parts = [
        part
        for place in places
        if condition.applies_to(place.tags) and (part := _for_field(condition, schema.shape, fields, place))
    ]
    return parts[0] if len(parts) == 1 else " && ".join(f"({part})" for part in parts)


def _for_field(condition: Condition, root: Shape, fields: Fields, place: Place) -> str | None:
    shape = place.member.shape
    branches = shape.wire.branches if fields.format is Format.AVRO else ()
    held = [each for each in branches or shape.options or (shape,) if each.kind is not Kind.NULL]
    scope, guard, always = Scope(RecordBinding(Stream.without_rules(), None, None)), condition.guard, False
    readings = [field_constants(scope, place, name) for name in map(fields.type_name, held) if name]
    if not (
        readings := [
            each for each in readings if not (guard and RuleCompiler(scope, each).is_never_true(guard))
        ]
    ):
        return None
    constants = readings[0]
    with suppress(ExpressionError):
        always = guard is not None and RuleCompiler(scope, constants).condition(guard).constant is True
    if len(held) > 1 or not condition.later_tags.isdisjoint(place.tags):
        raise _UntranslatableError
    opening, holder, value = _way_to(root, place.path)
    names = {name: json.dumps(each.constant, ensure_ascii=False) for name, each in constants.items()}
    text = _guarded(condition, names | {"message": holder, "value": value}, always=always)
    if shape.nullable:
        text = f"{value} == null || ({text})"
    return "".join(opening) + text + ")" * len(opening)


def _way_to(shape: Shape, path: str) -> tuple[list[str], str, str]:
    """Gives the brackets to open on the way to a field, and the expressions for its record and for itself."""
    opening: list[str] = []
    holder = value = "this"
    for name in path.split("."):
        while shape.nullable or shape.items:
            if shape.nullable:
                opening.append(f"{value} == null || (")
                shape = shape.or_null(False)
            elif shape.items:
                each = f"each{len(opening) or ''}"
                opening.append(f"{value}.all({each}, ")
                value, shape = f"{value}[{each}]" if shape.kind is Kind.MAP else each, shape.items
        if name not in shape.members:
            raise _UntranslatableError
        step = (
            f".{name}"
            if name.isascii() and name.isidentifier()
            else f"[{json.dumps(name, ensure_ascii=False)}]"
        )
        holder, value, shape = value, value + step, shape.members[name].shape
    return opening, holder, value


def _guarded(condition: Condition, names: Mapping[str, str], *, always: bool) -> str:
    names = {**names, "now": "kafka.timestamp"}
    body = _renamed(condition.body_text, names)
    return (
        body if always or not condition.guard else f"!({_renamed(condition.guard_text, names)}) || ({body})"
    )


def _renamed(text: str, names: Mapping[str, str]) -> str:
    for node in sorted(_variables(parse(text), frozenset(names)), key=lambda each: -each.position):
        text = text[: node.position] + names[node.value] + text[node.position + len(node.value) :]
    return text


def _variables(node: Node, names: frozenset[str]) -> Iterator[Node]:
    """Yields each use of these names, but where a loop has taken one for itself."""
    if node.form == "name" and node.value in names:
        yield node
    is_loop = node.form == "method" and node.value in MACROS and len(node.children) > 2
    for index, child in enumerate(node.children):
        yield from _variables(child, names - {node.children[1].value} if is_loop and index else names)
