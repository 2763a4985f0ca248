"""Decides whether a field's new type is its old one, moved to another package or message."""

from __future__ import annotations

from gateway.breaking.protobuf.model import Enum, Field, Message

# These are in google.protobuf but have no JSON form of their own, which a copy would lose.
_ORDINARY_JSON = frozenset(
    {"Empty", "Api", "Method", "Mixin", "Type", "Field", "Enum", "EnumValue", "Option"}
)


def only_moved(old: Field, new: Field, *, json: bool) -> bool:
    if old.enum and new.enum:
        kept = {(value.name, value.number) for value in new.enum.proto.value}
        return old.enum.name == new.enum.name and all(
            (v.name, v.number) in kept for v in old.enum.proto.value
        )
    if not old.message or not new.message:
        return False
    pending, seen = [(old.message, new.message)], set()
    while pending:
        before, after = pending.pop()
        if (before, after) in seen:
            continue
        seen.add((before, after))
        if _outline(before, json) != _outline(after, json) or not _may_move(before, after, json):
            return False
        for number, field in before.fields.items():
            other = after.fields[number]
            if field.message and other.message:
                pending.append((field.message, other.message))
            elif field.enum and other.enum and not _same_enum(field.enum, other.enum, json):
                return False
    return True


def _may_move(old: Message | Enum, new: Message | Enum, json: bool) -> bool:
    def is_tied_to_its_name(each: Message | Enum) -> bool:
        special = each.file.proto.package == "google.protobuf" and each.name not in _ORDINARY_JSON
        return (json and special) or (isinstance(each, Message) and bool(each.proto.extension_range))

    return old.full_name == new.full_name or not (is_tied_to_its_name(old) or is_tied_to_its_name(new))


def _same_enum(old: Enum, new: Enum, json: bool) -> bool:
    features = ["enum_type", "json_format"] if json else ["enum_type"]
    same_features = all(old.feature(name) == new.feature(name) for name in features)
    return old.proto == new.proto and same_features and _may_move(old, new, json)


def _outline(message: Message, json: bool) -> object:
    """Returns all that must be equal in the two messages, except the types that their fields refer to."""
    return (
        message.name,
        message.proto.options,
        set(message.proto.reserved_name),
        set(message.reserved_ranges),
        json and message.feature("json_format"),
        {number: _field_outline(field) for number, field in message.fields.items()},
    )


def _field_outline(field: Field) -> object:
    packable = field.cardinality == "repeated" and field.kind not in ("string", "bytes", "message", "group")
    return (
        (field.name, field.json_name, field.kind, field.cardinality, field.oneof),
        (field.proto.default_value, field.proto.options),
        packable and field.feature("repeated_field_encoding"),
        field.kind == "string" and field.feature("utf8_validation"),
    )
