"""Leaves in a schema the rules and tags that can be enforced as they were meant, and names the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, duration_pb2, field_mask_pb2, timestamp_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto, FeatureSet
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from gateway.formats.protobuf.bundled import BUF_VALIDATE, bundled_file
from gateway.formats.protobuf.files import ProtoFile, joined, messages, scope_of
from gateway.formats.protobuf.linker import Linked
from gateway.formats.protobuf.options import Misfit
from gateway.formats.protobuf.retired_rules import modernise, switch_off, with_retired_rules
from gateway.wording import printable

_RULES_NUMBER = 1159
# Each changes what the rules beside it mean. Without it they could refuse a good record.
_QUALIFIERS = {"ignore", "ignore_empty", "skipped", "disabled", "strict", "gt", "gte", "lt", "lte", "fields"}
_CAN_HAVE_RULES = (DescriptorProto, Field, descriptor_pb2.OneofDescriptorProto)


class Dropped(NamedTuple):
    message: str
    """The full name of the message that it was in."""
    sentence: str


def settle_rules(linked: Linked) -> list[Dropped]:
    """Rewrites retired rules in today's terms, and accounts for the options that did not fit."""
    dropped = [each for misfit in linked.misfits if (each := _account_for(misfit))]
    for file in files_with_rules(linked.files):
        for name, message in messages(file.proto):
            dropped += _modernise(name, message, file)
    return dropped


def _account_for(misfit: Misfit) -> Dropped | None:
    option, (extension, *steps) = misfit.option, misfit.path
    name, written = option.element_name, ".".join(misfit.path)
    message = name if isinstance(option.element, DescriptorProto) else scope_of(name)
    if "validate.field" in extension or "validate.message" in extension or "validate.oneof" in extension:
        if _QUALIFIERS.intersection(steps):
            clear_rules(option.element)
            return all_dropped(message, name, f"{written} cannot be read, since {misfit.cause}")
    elif not (extension.endswith("field_meta)") and steps in ([], ["tags"])):
        return None
    return Dropped(message, printable(f"the option {written} of {name} is not enforced: {misfit.cause}"))


def _modernise(name: str, message: DescriptorProto, file: ProtoFile) -> Iterator[Dropped]:
    for element_name, element in rule_bearers(name, message):
        try:
            has_rules(element)
        except DecodeError:
            element.ClearField("options")
            yield all_dropped(name, element_name, "their bytes in the descriptor are damaged")
    if has_rules(message):
        with _editing(message) as rules:
            disabled = rules.disabled
            rules.ClearField("disabled")
        if disabled:
            for _, element in rule_bearers(name, message):
                clear_rules(element)
            for field in message.field:
                with _editing(field) as rules:
                    switch_off(rules)
    for field in filter(has_rules, message.field):
        with _editing(field) as rules:
            same = modernise(rules, _tracks_presence(field, file))
        if not same:
            clear_rules(field)
            cause = "protovalidate no longer has IGNORE_IF_DEFAULT_VALUE"
            yield all_dropped(name, joined(name, field.name), cause)


def all_dropped(message: str, element: str, cause: str) -> Dropped:
    return Dropped(message, printable(f"the buf.validate rules of {element} are not enforced: {cause}"))


def _tracks_presence(field: Field, file: ProtoFile) -> bool:
    if field.label == Field.LABEL_REPEATED:
        return False
    if field.HasField("oneof_index") or field.type in (Field.TYPE_MESSAGE, Field.TYPE_GROUP):
        return True
    presence = field.options.features.field_presence or file.proto.options.features.field_presence
    return file.proto.syntax != "proto3" and presence != FeatureSet.IMPLICIT


def files_with_rules(files: Sequence[ProtoFile]) -> list[ProtoFile]:
    """Gives the files that can have a rule, which are none unless the schema uses buf.validate."""
    return list(files) if any(file.proto.package == "buf.validate" for file in files) else []


def rule_bearers(name: str, message: DescriptorProto) -> list[tuple[str, Any]]:
    members: list[Any] = [*message.field, *message.oneof_decl]
    return [(name, message), *((joined(name, each.name), each) for each in members)]


def has_rules(element: Any) -> bool:
    if not element.HasField("options"):
        return False
    options, extension = _options_of(element)
    return bool(options.HasExtension(extension))


def clear_rules(element: Any) -> None:
    if isinstance(element, _CAN_HAVE_RULES) and has_rules(element):
        options, extension = _options_of(element)
        options.ClearExtension(extension)
        element.options.ParseFromString(options.SerializeToString())


@contextmanager
def _editing(element: Any) -> Iterator[Any]:
    """Gives an element's rules as a message, and stores what is done to it."""
    options, extension = _options_of(element)
    yield options.Extensions[extension]
    element.options.ParseFromString(options.SerializeToString())


def _options_of(element: Any) -> tuple[Any, Any]:
    """Gives a copy of an element's options in which its rules can be read, and their extension."""
    descriptor = _rules_pool().FindMessageTypeByName(element.options.DESCRIPTOR.full_name)
    extension = _rules_pool().FindExtensionByNumber(descriptor, _RULES_NUMBER)
    return GetMessageClass(descriptor).FromString(element.options.SerializeToString()), extension


@cache
def _rules_pool() -> Any:
    pool, validate = DescriptorPool(), bundled_file(BUF_VALIDATE)
    assert validate
    for module in (descriptor_pb2, duration_pb2, field_mask_pb2, timestamp_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    pool.AddSerializedFile(with_retired_rules(validate).SerializeToString())
    return pool
