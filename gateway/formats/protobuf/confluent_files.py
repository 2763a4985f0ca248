"""Describes the Protobuf files that Confluent's registry supplies to every schema.

They are declared here because each release of confluent-kafka carries a different set, and 2.6 has none.
"""

from __future__ import annotations

from typing import Any

from google.protobuf.descriptor_pb2 import DescriptorProto as Message
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto as File
from google.protobuf.descriptor_pb2 import MessageOptions


def _field(name: str, number: int, kind: str = "string", *, repeated: bool = False, **more: Any) -> Field:
    typed: dict[str, Any] = {"type": f"TYPE_{kind.upper()}"}
    if kind.startswith("."):
        typed = {"type": Field.TYPE_MESSAGE, "type_name": kind}
    label = Field.LABEL_REPEATED if repeated else Field.LABEL_OPTIONAL
    return Field(name=name, number=number, label=label, **typed, **more)


_META = Message(
    name="Meta",
    field=[
        _field("doc", 1),
        _field("params", 2, ".confluent.Meta.ParamsEntry", repeated=True),
        _field("tags", 3, repeated=True),
        _field("rules", 4, ".confluent.Rule", repeated=True),
    ],
    nested_type=[
        Message(
            name="ParamsEntry",
            field=[_field("key", 1), _field("value", 2)],
            options=MessageOptions(map_entry=True),
        )
    ],
)
_RULE = Message(name="Rule", field=[_field("name", 1), _field("doc", 2), _field("expr", 3), _field("sql", 4)])
_META_OPTIONS = [
    _field(
        f"{element}_meta",
        1088,
        ".confluent.Meta",
        extendee=f".google.protobuf.{element.title().replace('_', '')}Options",
    )
    for element in ("file", "message", "field", "enum", "enum_value")
]
_DECIMAL = Message(
    name="Decimal",
    field=[_field("value", 1, "bytes"), _field("precision", 2, "uint32"), _field("scale", 3, "int32")],
)
_VARIANT = Message(name="Variant", field=[_field("metadata", 1, "bytes"), _field("value", 2, "bytes")])

CONFLUENT_FILES = {
    "confluent/meta.proto": File(
        package="confluent",
        dependency=["google/protobuf/descriptor.proto"],
        message_type=[_META, _RULE],
        extension=_META_OPTIONS,
        syntax="proto3",
    ),
    "confluent/type/decimal.proto": File(package="confluent.type", message_type=[_DECIMAL], syntax="proto3"),
    "confluent/type/variant.proto": File(package="confluent.type", message_type=[_VARIANT], syntax="proto3"),
}
