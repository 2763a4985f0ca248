"""Restates a file in edition 2023, the one syntax in which protoc's rules on JSON names can be turned off."""

from __future__ import annotations

from typing import Any

from google.protobuf.descriptor_pb2 import EDITION_2023, FeatureSet, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from gateway.formats.protobuf.files import enums, fields, messages

_FEATURES: dict[str, dict[str, Any]] = {
    "": {"enum_type": "CLOSED", "repeated_field_encoding": "EXPANDED", "utf8_validation": "NONE"},
    "proto3": {"field_presence": "IMPLICIT"},
}
_FOR_GENERATED_CODE = ("ctype", "jstype", "lazy", "unverified_lazy", "weak")


def restate(file: FileDescriptorProto) -> None:
    """Restates a file in place, without its edition.

    The wire stays as it is, and what does not decide the wire is dropped.
    """
    if file.package in ("google.protobuf", "buf.validate"):  # protovalidate has its own copies.
        return
    if file.syntax != "editions":
        file.options.features.CopyFrom(FeatureSet(**_FEATURES[file.syntax.replace("proto2", "")]))
        file.syntax, file.edition = "editions", EDITION_2023
    file.options.features.json_format = FeatureSet.LEGACY_BEST_EFFORT
    for name in ("optimize_for", "java_string_check_utf8"):
        file.options.ClearField(name)
    for _, enum in enums(file):
        del enum.reserved_range[:], enum.reserved_name[:]
        if len({value.number for value in enum.value}) == len(enum.value):
            enum.options.ClearField("allow_alias")
    for _, message in messages(file):
        del message.reserved_range[:], message.reserved_name[:]
        # The oneofs that stand for `optional` come last.
        del message.oneof_decl[len(message.oneof_decl) - sum(f.proto3_optional for f in message.field) :]
    for _, field in fields(file):
        _restate_field(field)


def _restate_field(field: Field) -> None:
    options: Any = field.options
    features = options.features
    if field.proto3_optional:
        if not field.extendee:
            features.field_presence = FeatureSet.EXPLICIT
        field.ClearField("proto3_optional")
        field.ClearField("oneof_index")
    if field.label == Field.LABEL_REQUIRED:
        field.label, features.field_presence = Field.LABEL_OPTIONAL, FeatureSet.LEGACY_REQUIRED
    if field.type == Field.TYPE_GROUP:
        field.type, features.message_encoding = Field.TYPE_MESSAGE, FeatureSet.DELIMITED
    # A parser takes a list whether it is packed or not.
    for name in ("packed", *_FOR_GENERATED_CODE):
        options.ClearField(name)
