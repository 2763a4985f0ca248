"""Implements buf's rules on files, messages, enums and RPCs that are still there."""

from __future__ import annotations

from collections.abc import Iterator

from google.protobuf import descriptor_pb2 as pb

from gateway.breaking.protobuf.model import Message
from gateway.breaking.protobuf.pairs import (
    CODE,
    SOURCE,
    SOURCE_AND_CSR,
    UP_TO_JSON,
    UP_TO_WIRE,
    EnumPair,
    FilePair,
    MessagePair,
    MethodPair,
)
from gateway.breaking.rules import Breach, Rule, rule

_RESTORE = "restore the old value"
_FILE_OPTIONS = (
    "cc_enable_arenas",
    "cc_generic_services",
    "csharp_namespace",
    "go_package",
    "java_generic_services",
    "java_multiple_files",
    "java_outer_classname",
    "java_package",
    "objc_class_prefix",
    "optimize_for",
    "php_class_prefix",
    "php_metadata_namespace",
    "php_namespace",
    "py_generic_services",
    "ruby_package",
    "swift_prefix",
)


def _file_differs(
    pair: FilePair, what: str, old: object, new: object, *paths: tuple[int, ...]
) -> Iterator[Breach]:
    if old != new:
        message = f'file {pair.new.name} changed its {what} from "{old}" to "{new}"'
        yield Breach(pair.new.span(*paths), message, f'"{old}"', f'"{new}"')


def _same_file_option(name: str) -> Rule:
    option = pb.FileOptions.DESCRIPTOR.fields_by_name[name]

    def check(pair: FilePair) -> Iterator[Breach]:
        old, new = (getattr(file.proto.options, name) for file in (pair.old, pair.new))
        if option.enum_type:
            old, new = (option.enum_type.values_by_number[number].name for number in (old, new))
        return _file_differs(pair, name, old, new, (8, option.number))

    purpose = f"A file keeps its `{name}` option."
    return rule(FilePair, SOURCE, purpose, breaks=CODE, fix=_RESTORE, id=f"FILE_SAME_{name.upper()}")(check)


FILE_OPTION_RULES = [_same_file_option(name) for name in _FILE_OPTIONS]


@rule(
    FilePair,
    UP_TO_WIRE,
    "A file keeps its package.",
    fix="keep this file, and start the package in a new one",
)
def file_same_package(pair: FilePair) -> Iterator[Breach]:
    return _file_differs(pair, "package", pair.old.proto.package, pair.new.proto.package, (2,))


@rule(FilePair, SOURCE_AND_CSR, "A file keeps its syntax.", breaks=CODE, fix=_RESTORE)
def file_same_syntax(pair: FilePair) -> Iterator[Breach]:
    return _file_differs(pair, "syntax", pair.old.syntax, pair.new.syntax, (12,), (14,))


@rule(MessagePair, SOURCE_AND_CSR, "A message keeps its descriptor accessor.", breaks=CODE, fix=_RESTORE)
def message_no_remove_standard_descriptor_accessor(pair: MessagePair) -> Iterator[Breach]:
    old, new = (side.proto.options.no_standard_descriptor_accessor for side in (pair.old, pair.new))
    if new and not old:
        yield pair.changed("no_standard_descriptor_accessor", "false", "true", pair.new.span((7, 2)))


@rule(MessagePair, UP_TO_JSON, "A message that supports JSON goes on doing so.", fix=_RESTORE)
def message_same_json_format(pair: MessagePair) -> Iterator[Breach]:
    if pair.old.feature("json_format") == "ALLOW":
        yield from pair.differ("JSON support", "ALLOW", pair.new.feature("json_format"), (7, 12, 6))


@rule(
    MessagePair,
    UP_TO_WIRE,
    "No required field is added or deleted.",
    fix="leave required fields as they were",
)
def message_same_required_fields(pair: MessagePair) -> Iterator[Breach]:
    old, new = _required(pair.old), _required(pair.new)
    for number in sorted(old - new):
        field = pair.old.fields[number]
        message = f'{pair.title} no longer has the required field {number} ("{field.name}")'
        yield Breach(pair.new.span(), message, field.declaration, "not required", element=field.full_name)
    for number in sorted(new - old):
        field = pair.new.fields[number]
        message = f'{pair.title} has a new required field {number} ("{field.name}")'
        yield Breach(field.span(), message, "not required", field.declaration, element=field.full_name)


def _required(message: Message) -> set[int]:
    return {
        each.number for each in message.proto.field if each.label == pb.FieldDescriptorProto.LABEL_REQUIRED
    }


@rule(EnumPair, SOURCE, "An enum stays open, or stays closed.", breaks=CODE, fix=_RESTORE)
def enum_same_type(pair: EnumPair) -> Iterator[Breach]:
    return pair.differ("type", pair.old.feature("enum_type"), pair.new.feature("enum_type"), (3, 7, 2))


@rule(EnumPair, UP_TO_JSON, "An enum that supports JSON goes on doing so.", fix=_RESTORE)
def enum_same_json_format(pair: EnumPair) -> Iterator[Breach]:
    if pair.old.feature("json_format") == "ALLOW":
        yield from pair.differ("JSON support", "ALLOW", pair.new.feature("json_format"), (3, 7, 6))


@rule(
    EnumPair, UP_TO_JSON, "An enum value keeps its name.", fix="keep the old name; `allow_alias` permits both"
)
def enum_value_same_name(pair: EnumPair) -> Iterator[Breach]:
    for number, old in pair.old.names.items():
        new = pair.new.names.get(number, [])
        if not set(old) <= set(new):
            for name in new:
                at = pair.new.value_span(name, 2)
                yield pair.changed(f"name for {number}", ", ".join(old), ", ".join(new), at)


def _same_in_rpc(suffix: str, attribute: str, what: str) -> Rule:
    number = pb.MethodDescriptorProto.DESCRIPTOR.fields_by_name[attribute].number

    def check(pair: MethodPair) -> Iterator[Breach]:
        old, new = (str(getattr(side.proto, attribute)).lstrip(".") for side in (pair.old, pair.new))
        return pair.differ(what, old, new, *([(number,)] if attribute.endswith("_type") else []))

    purpose = f"An RPC keeps its {what}."
    return rule(MethodPair, UP_TO_WIRE, purpose, breaks=CODE, fix="add a new RPC", id=f"RPC_SAME_{suffix}")(
        check
    )


RPC_RULES = [
    _same_in_rpc("REQUEST_TYPE", "input_type", "request type"),
    _same_in_rpc("RESPONSE_TYPE", "output_type", "response type"),
    _same_in_rpc("CLIENT_STREAMING", "client_streaming", "client streaming"),
    _same_in_rpc("SERVER_STREAMING", "server_streaming", "server streaming"),
]


@rule(MethodPair, UP_TO_WIRE, "An RPC keeps its idempotency level.", breaks=CODE, fix=_RESTORE)
def rpc_same_idempotency_level(pair: MethodPair) -> Iterator[Breach]:
    levels = (side.proto.options.idempotency_level for side in (pair.old, pair.new))
    old, new = map(pb.MethodOptions.IdempotencyLevel.Name, levels)
    return pair.differ("idempotency level", old, new, (4, 34))
