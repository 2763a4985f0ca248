"""Builds Protobuf messages in a way that every supported release of protobuf takes."""

from google.protobuf.message_factory import GetMessageClass

from gateway.formats.protobuf.message_shapes import is_map


def new_message(message_class, values):
    """Returns `message_class(**values)`. protobuf 5 takes no dictionary as the value of a map's entry."""
    built = dict(values)
    for field in message_class.DESCRIPTOR.fields:
        if not isinstance(values.get(field.name), dict) or not field.message_type:
            continue
        if not is_map(field) and field.message_type.file.package != "google.protobuf":
            built[field.name] = new_message(GetMessageClass(field.message_type), values[field.name])
        elif is_map(field) and (kind := field.message_type.fields[1].message_type):
            built[field.name] = {
                key: new_message(GetMessageClass(kind), value) if isinstance(value, dict) else value
                for key, value in values[field.name].items()
            }
    return message_class(**built)
