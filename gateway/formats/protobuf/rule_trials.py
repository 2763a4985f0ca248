"""Asks protovalidate which of a schema's rules it can run. One that it cannot would fail every record."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from google.protobuf.descriptor_pb2 import DescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.message import EncodeError
from google.protobuf.message_factory import GetMessageClass

from gateway.formats.protobuf.editions import restate
from gateway.formats.protobuf.files import ProtoFile, messages
from gateway.formats.protobuf.pool import build_pool
from gateway.formats.protobuf.rules import (
    Dropped,
    all_dropped,
    clear_rules,
    files_with_rules,
    has_rules,
    rule_bearers,
)

_WIDTH = 200


def fit_for_protovalidate(files: Sequence[ProtoFile]) -> list[Dropped]:
    """Meets protoc's rules on style, which protovalidate has too, or else drops every rule."""
    ruled = [
        (name, element_name, element)
        for file in files_with_rules(files)
        for name, message in messages(file.proto)
        for element_name, element in rule_bearers(name, message)
        if has_rules(element)
    ]
    if not ruled or not _refusal(files):
        return []
    for file in files:
        restate(file.proto)
    if not (cause := _refusal(files)):
        return []
    for *_, element in ruled:
        clear_rules(element)
    return [all_dropped(name, element_name, cause) for name, element_name, _ in ruled]


def drop_uncompilable_rules(files: Sequence[ProtoFile]) -> list[Dropped]:
    """Drops the rules that protovalidate refuses.

    It refuses a message whole. So each element's rules are tried alone, on a message made for the purpose,
    in a copy of the files that has no other rule.
    """
    copies = {file: replace(file, proto=deepcopy(file.proto)) for file in files_with_rules(files)}
    trials: list[tuple[str, str, str, Any]] = []
    for file, copy in copies.items():
        for (name, message), (_, bare) in zip(messages(file.proto), list(messages(copy.proto)), strict=True):
            for _, element in rule_bearers(name, bare):
                clear_rules(element)
            for element_name, element in rule_bearers(name, message):
                if has_rules(element) and not bare.options.map_entry:
                    trial_name = _add_trial(element, bare, name, f"Trial{len(trials)}_")
                    trials.append((trial_name, name, element_name, element))
    if not trials:
        return []
    import protovalidate

    pool, validator = build_pool([copies.get(file, file) for file in files]), protovalidate.Validator()
    dropped = []
    for trial_name, name, element_name, element in trials:
        try:
            with suppress(protovalidate.EvaluationError, EncodeError):
                validator.collect_violations(GetMessageClass(pool.FindMessageTypeByName(trial_name))())
        except protovalidate.CompilationError as error:
            clear_rules(element)
            dropped.append(all_dropped(name, element_name, _line(str(error).replace(trial_name, name))))
    return dropped


def _refusal(files: Sequence[ProtoFile]) -> str | None:
    import protovalidate

    pool, validator = build_pool(files), protovalidate.Validator()
    for name, _ in filter(None, (next(messages(file.proto), None) for file in files)):
        try:
            with suppress(protovalidate.CompilationError, protovalidate.EvaluationError, EncodeError):
                validator.collect_violations(GetMessageClass(pool.FindMessageTypeByName(name))())
        except ValueError as error:
            return _line(f"protovalidate refuses the file: {str(error).split(': ', 2)[-1]}")
    return None


def _add_trial(element: Any, bare: DescriptorProto, scope: str, name: str) -> str:
    """Adds a message with the rules of `element` and what they need of `bare`. Gives its full name."""
    if isinstance(element, Field):
        trial = DescriptorProto(name=name, field=[element])
        if element.HasField("oneof_index"):
            trial.field[0].oneof_index = 0
            trial.oneof_decl.append(bare.oneof_decl[element.oneof_index])
    else:
        trial = DescriptorProto(name=name, field=bare.field, oneof_decl=bare.oneof_decl)
        if isinstance(element, DescriptorProto):
            trial.options.CopyFrom(element.options)
    # A map's entry must lie in the message that has the map.
    entries = {f".{scope}.{each.name}": each for each in bare.nested_type if each.options.map_entry}
    for field in trial.field:
        if entry := entries.get(field.type_name):
            trial.nested_type.append(entry)
            field.type_name = f".{scope}.{name}.{entry.name}"
    bare.nested_type.append(trial)
    return f"{scope}.{name}"


def _line(text: str) -> str:
    return " ".join(text.split())[:_WIDTH]
