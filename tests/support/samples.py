"""Random values of any schema, in the form that fastavro and Protobuf's own classes take."""

from datetime import UTC, date, datetime
from decimal import Decimal

from google.protobuf.descriptor import FieldDescriptor

from gateway.formats.protobuf.labels import is_repeated, is_required
from gateway.formats.shapes import Kind

_DEPTH = 5
_TEXTS = ["", "plain", "größe ☃", 'a "b"\n']


def avro_sample(shape, random, depth=_DEPTH):
    def some():
        return [avro_sample(shape.items, random, depth - 1) for _ in range(random.randrange(3) * (depth > 0))]

    match shape.wire.type:
        case "union":
            flat = [branch for branch in shape.wire.branches if branch.kind is not Kind.RECORD]
            return avro_sample(random.choice(shape.wire.branches if depth > 0 else flat), random, depth)
        case "record":
            return {name: avro_sample(each.shape, random, depth - 1) for name, each in shape.members.items()}
        case "array":
            return some()
        case "map":
            return {f"key{index}": value for index, value in enumerate(some())}
        case "enum":
            return random.choice(list(shape.symbols))
        case "long" if shape.kind is Kind.TIMESTAMP:
            return datetime.fromtimestamp(random.randrange(2**34) / 8, UTC)
        case "int" if shape.kind is Kind.DATE:
            return date.fromordinal(random.randrange(700_000, 750_000))
        case "bytes" | "fixed" if shape.kind is Kind.DECIMAL:
            return Decimal(random.randrange(10**shape.precision)).scaleb(-shape.scale)
        case "bytes" | "fixed":
            return random.randbytes(shape.wire.size or random.randrange(5))
    return {
        "null": None,
        "boolean": random.random() < 0.5,
        "int": random.randrange(-1000, 100_000),
        "long": random.randrange(2**41),
        "float": random.randrange(-1000, 1000) / 8,
        "double": random.uniform(-1e9, 1e9),
        "string": random.choice(_TEXTS),
    }[shape.wire.type]


def fill_protobuf(message, random, depth=_DEPTH):
    """Sets every required field, and most of the others."""
    for field in message.DESCRIPTOR.fields:
        if not is_required(field) and (depth <= 0 or random.random() < 0.3):
            continue
        target = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, value = field.message_type.fields
            if value.message_type:
                fill_protobuf(target[_scalar(key, random)], random, depth - 1)
            else:
                target[_scalar(key, random)] = _scalar(value, random)
        elif field.message_type:
            fill_protobuf(target.add() if is_repeated(field) else target, random, depth - 1)
        elif is_repeated(field):
            target.append(_scalar(field, random))
        else:
            setattr(message, field.name, _scalar(field, random))
    message.SetInParent()
    return message


def _scalar(field, random):
    if field.enum_type:
        return random.choice(field.enum_type.values).number
    return {
        FieldDescriptor.TYPE_STRING: random.choice(_TEXTS),
        FieldDescriptor.TYPE_BYTES: random.randbytes(3),
        FieldDescriptor.TYPE_BOOL: random.random() < 0.5,
    }.get(field.type, random.randrange(1_000_000))
