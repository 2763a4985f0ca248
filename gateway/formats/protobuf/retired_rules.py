"""The `buf.validate` options that protovalidate dropped before its version 1, which registries still hold."""

from __future__ import annotations

from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

_IF_ZERO, _IF_DEFAULT, _ALWAYS = 1, 2, 3
_IGNORE_NAMES = {
    "IGNORE_EMPTY": _IF_ZERO,
    "IGNORE_IF_UNPOPULATED": _IF_ZERO,
    "IGNORE_DEFAULT": _IF_DEFAULT,
    "IGNORE_IF_DEFAULT_VALUE": _IF_DEFAULT,
}
_FLAGS = {"FieldRules": {"skipped": 24, "ignore_empty": 26}, "MessageRules": {"disabled": 1}}


def with_retired_rules(validate: FileDescriptorProto) -> FileDescriptorProto:
    """Adds them to today's `validate.proto`, so that they are read like any other option."""
    for message in validate.message_type:
        for name, number in _FLAGS.get(message.name, {}).items():
            del message.reserved_name[:], message.reserved_range[:]
            message.field.add(name=name, number=number, type=Field.TYPE_BOOL, label=Field.LABEL_OPTIONAL)
    ignore = next(enum for enum in validate.enum_type if enum.name == "Ignore")
    del ignore.reserved_name[:], ignore.reserved_range[:]
    ignore.options.allow_alias = True
    for name, number in _IGNORE_NAMES.items():
        ignore.value.add(name=name, number=number)
    return validate


def modernise(rules: Any, tracks_presence: bool) -> bool:
    """Rewrites a field's FieldRules in today's terms. Tells whether those can say the same."""
    if rules.skipped:
        rules.ignore = _ALWAYS
    elif rules.ignore_empty and not rules.ignore:
        rules.ignore = _IF_ZERO
    if rules.ignore == _IF_DEFAULT:
        if tracks_presence:
            return False
        rules.ignore = _IF_ZERO
    rules.ClearField("skipped")
    rules.ClearField("ignore_empty")
    parts = [(rules.repeated, "items"), (rules.map, "keys"), (rules.map, "values")]
    return all(modernise(getattr(outer, name), False) for outer, name in parts if outer.HasField(name))


def switch_off(rules: Any) -> None:
    """Makes a field's FieldRules say what `disabled` on its message did."""
    rules.Clear()
    rules.ignore = _ALWAYS
