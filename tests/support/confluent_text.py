"""The text that Confluent's registry serves for a schema that a serializer registered as a descriptor.

It is not what the producer wrote, nor what protoc takes: a map is a list of entries, a group is a message,
the edition is left out, and the default of a bytes field has no quotes.
"""

import json
import math

from google.protobuf import descriptor_pb2, duration_pb2, field_mask_pb2, timestamp_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from gateway.formats.protobuf.bundled import BUF_VALIDATE, bundled_file
from gateway.formats.protobuf.labels import is_repeated

# The registry knows these options, and keeps them.
_POOL = DescriptorPool()
for _module in (descriptor_pb2, duration_pb2, field_mask_pb2, timestamp_pb2):
    _POOL.AddSerializedFile(_module.DESCRIPTOR.serialized_pb)
for _name in (BUF_VALIDATE, "confluent/meta.proto"):
    _POOL.Add(bundled_file(_name))


def rendered(file):
    """Takes a FileDescriptorProto."""
    lines = ['syntax = "proto3";'] if file.syntax == "proto3" else []
    lines += [f"package {file.package};", ""] if file.package else []
    for index, name in enumerate(file.dependency):
        lines.append(f'import {"public " if index in file.public_dependency else ""}"{name}";')
    return "\n".join([*lines, *_option_lines(file), *_definitions(file, file.message_type, file.syntax), ""])


def _definitions(holder, messages, syntax):
    for message in messages:
        yield from _block(f"message {message.name}", _message(message, syntax))
    for enum in holder.enum_type:
        values = (f"{each.name} = {each.number}{_bracketed(_options(each))};" for each in enum.value)
        yield from _block(f"enum {enum.name}", [*_option_lines(enum), *values])
    for field in holder.extension:
        yield from _block(f"extend {field.extendee}", [_field(field, syntax)])


def _message(message, syntax):
    yield from (f"reserved {each.start} to {each.end - 1};" for each in message.reserved_range)
    yield from (f'reserved "{name}";' for name in message.reserved_name)
    yield from _option_lines(message)
    oneofs = {}
    for field in message.field:
        if field.HasField("oneof_index") and not field.proto3_optional:
            oneofs.setdefault(field.oneof_index, []).append(_field(field, "proto3"))
        else:
            yield _field(field, syntax)
    for index, fields in oneofs.items():
        oneof = message.oneof_decl[index]
        yield from _block(f"oneof {oneof.name}", [*_option_lines(oneof), *fields])
    yield from (f"extensions {each.start} to {each.end - 1};" for each in message.extension_range)
    yield from _definitions(message, message.nested_type, syntax)


def _field(field, syntax):
    label = Field.Label.Name(field.label).removeprefix("LABEL_").lower() + " "
    if syntax == "proto3" and field.label == Field.LABEL_OPTIONAL and not field.proto3_optional:
        label = ""
    kind = field.type_name or Field.Type.Name(field.type).removeprefix("TYPE_").lower()
    options = _options(field)
    if field.HasField("default_value"):
        text = field.default_value
        options.append(f"default = {_quoted(text) if field.type == Field.TYPE_STRING else text}")
    if field.HasField("json_name"):
        options.append(f"json_name = {_quoted(field.json_name)}")
    return f"{label}{kind} {field.name} = {field.number}{_bracketed(options)};"


def _block(opening, lines):
    return [f"{opening} {{", *(f"  {line}" for line in lines), "}"]


def _bracketed(options):
    if len(options) < 2:
        return "".join(f" [{each}]" for each in options)
    return " [\n    " + ",\n    ".join(options) + "\n  ]"


def _option_lines(element):
    return [f"option {each};" for each in _options(element)]


def _options(element):
    known = GetMessageClass(_POOL.FindMessageTypeByName(element.options.DESCRIPTOR.full_name))
    return _settings(known.FromString(element.options.SerializeToString()), "({})", " = ")


def _settings(message, extension, between):
    return [
        (extension.format(field.full_name) if field.is_extension else field.name)
        + between
        + _values(field, value)
        for field, value in message.ListFields()
    ]


def _values(field, value):
    if field.message_type and field.message_type.GetOptions().map_entry:
        return f"[{', '.join(f'{{key: {_quoted(k)}, value: {_quoted(v)}}}' for k, v in value.items())}]"
    if is_repeated(field):
        return f"[{', '.join(_value(field, each) for each in value)}]"
    return _value(field, value)


def _value(field, value):
    if field.message_type:
        return f"{{{', '.join(_settings(value, '[{}]', ': '))}}}"
    if field.enum_type:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bytes):
        return '"' + "".join(f"\\{byte:03o}" for byte in value) + '"'
    if isinstance(value, str):
        return _quoted(value)
    return json.dumps(value) if math.isfinite(value) else str(value)


def _quoted(text):
    return json.dumps(text, ensure_ascii=False)
