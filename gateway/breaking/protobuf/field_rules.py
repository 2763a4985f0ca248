"""Implements buf's rules on a field that is still there."""

from __future__ import annotations

import codecs
import math
import struct
from collections.abc import Iterator, Mapping

from google.protobuf import descriptor_pb2 as pb

from gateway.breaking.protobuf.model import Field, raw_values
from gateway.breaking.protobuf.moves import only_moved
from gateway.breaking.protobuf.pairs import CODE, SOURCE, SOURCE_AND_CSR, UP_TO_JSON, UP_TO_WIRE, FieldPair
from gateway.breaking.rules import Breach, Category, rule

NEW_FIELD = "keep this field as it was, and add another with a new number"
_RESTORE = "restore the old value"
_JSON = (Category.CSR, Category.WIRE_JSON)
_OPTIONS, _FEATURES, _CPP, _JAVA = 8, 21, 1000, 1001


def _groups(*groups: str) -> dict[str, str]:
    return {member: group for group in groups for member in group.split("|")}


_PRESENCE = "implicit presence|explicit presence"
_FIXED = ("fixed32|sfixed32", "fixed64|sfixed64")
_JSON_CARDINALITIES = _groups(_PRESENCE)
_WIRE_CARDINALITIES = _groups(_PRESENCE, "repeated|map")
_JSON_KINDS = _groups("int32|uint32", "int64|uint64", *_FIXED)
WIRE_KINDS = _groups("int32|uint32|int64|uint64|bool", "sint32|sint64", *_FIXED)


@rule(
    FieldPair,
    UP_TO_JSON,
    "A field keeps its name.",
    fix="keep the old name, or add a field with a new number",
)
def field_same_name(pair: FieldPair) -> Iterator[Breach]:
    old, new = (side.full_name if side.is_extension else side.name for side in (pair.old, pair.new))
    return pair.differ("name", old, new, (1,))


@rule(FieldPair, UP_TO_JSON, "A field keeps its JSON name.", fix="set the field's json_name to the old value")
def field_same_json_name(pair: FieldPair) -> Iterator[Breach]:
    if not pair.old.is_extension:
        yield from pair.differ("JSON name", pair.old.json_name, pair.new.json_name, (10,))


@rule(FieldPair, UP_TO_WIRE, "A field does not move into, out of or between oneofs.", fix=NEW_FIELD)
def field_same_oneof(pair: FieldPair) -> Iterator[Breach]:
    return pair.differ("oneof", pair.old.oneof or "(none)", pair.new.oneof or "(none)")


def _cardinality_change(pair: FieldPair, groups: Mapping[str, str]) -> Iterator[Breach]:
    old, new = pair.old.cardinality, pair.new.cardinality
    if groups.get(old, old) != groups.get(new, new) and not (pair.old.in_map_entry and pair.new.in_map_entry):
        yield from pair.differ("cardinality", old, new)


@rule(FieldPair, SOURCE, "A field keeps its cardinality and presence.", breaks=CODE, fix=NEW_FIELD)
def field_same_cardinality(pair: FieldPair) -> Iterator[Breach]:
    return _cardinality_change(pair, {})


@rule(FieldPair, _JSON, "A field's cardinality changes only as binary and JSON both allow.", fix=NEW_FIELD)
def field_wire_json_compatible_cardinality(pair: FieldPair) -> Iterator[Breach]:
    return _cardinality_change(pair, _JSON_CARDINALITIES)


@rule(FieldPair, [Category.WIRE], "A field's cardinality changes only as binary allows.", fix=NEW_FIELD)
def field_wire_compatible_cardinality(pair: FieldPair) -> Iterator[Breach]:
    return _cardinality_change(pair, _WIRE_CARDINALITIES)


def type_change(pair: FieldPair) -> Breach:
    old, new = pair.old.type, pair.new.type
    if old == new:
        old, new = f"{pair.old.kind} {old}", f"{pair.new.kind} {new}"
    return pair.changed("type", old, new, pair.new.type_span())


@rule(FieldPair, SOURCE_AND_CSR, "A field keeps its type.", fix=NEW_FIELD)
def field_same_type(pair: FieldPair) -> Iterator[Breach]:
    if (pair.old.kind, pair.old.proto.type_name) != (pair.new.kind, pair.new.proto.type_name):
        yield type_change(pair)


@rule(FieldPair, _JSON, "A field's type changes only as binary and JSON both allow.", fix=NEW_FIELD)
def field_wire_json_compatible_type(pair: FieldPair) -> Iterator[Breach]:
    if not _is_compatible(pair.old, pair.new, _JSON_KINDS, json=True):
        yield type_change(pair)


@rule(FieldPair, [Category.WIRE], "A field's type changes only as binary allows.", fix=NEW_FIELD)
def field_wire_compatible_type(pair: FieldPair) -> Iterator[Breach]:
    to_bytes = (pair.old.kind, pair.new.kind) == ("string", "bytes")
    if not to_bytes and not _is_compatible(pair.old, pair.new, WIRE_KINDS, json=False):
        yield type_change(pair)


def _is_compatible(old: Field, new: Field, groups: Mapping[str, str], *, json: bool) -> bool:
    if groups.get(old.kind, old.kind) != groups.get(new.kind, new.kind):
        return False
    return old.proto.type_name == new.proto.type_name or only_moved(old, new, json=json)


@rule(FieldPair, UP_TO_WIRE, "A field keeps its default.", fix="restore the old default")
def field_same_default(pair: FieldPair) -> Iterator[Breach]:
    old, new = _default(pair.old), _default(pair.new)
    if old is None or new is None or not (old or new):
        return
    if isinstance(old, float | int) and isinstance(new, float | int):
        if "float" in (pair.old.kind, pair.new.kind) and isinstance(old, float) and isinstance(new, float):
            old, new = _single_precision(old), _single_precision(new)
        if math.isnan(old) and math.isnan(new):
            return
    if old != new:
        shown = (side.proto.default_value or "(none)" for side in (pair.old, pair.new))
        yield pair.changed("default", next(shown), next(shown), pair.new.span((7,)))


def _default(field: Field) -> bytes | float | int | None:
    """Returns what an absent field reads as, or None where it can have no default."""
    text = field.proto.default_value
    if field.cardinality in ("repeated", "map") or field.kind in ("message", "group"):
        return None
    match field.kind:
        case "string":
            return text.encode() if isinstance(text, str) else text
        case "bytes":
            return codecs.decode(text, "unicode_escape").encode("latin-1")
        case "float" | "double":
            return float(text or 0)
        case "bool":
            return int(text == "true")
        case "enum":
            values = field.enum.proto.value if field.enum else ()
            return next((value.number for value in values if text in ("", value.name)), 0)
    return int(text or 0)


def _single_precision(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _both(pair: FieldPair, *kinds: str) -> bool:
    return pair.old.kind in kinds and pair.new.kind in kinds


@rule(FieldPair, SOURCE, "A 64-bit field keeps its JavaScript type.", breaks=CODE, fix=_RESTORE)
def field_same_jstype(pair: FieldPair) -> Iterator[Breach]:
    if _both(pair, "int64", "uint64", "sint64", "fixed64", "sfixed64"):
        old, new = (pb.FieldOptions.JSType.Name(side.proto.options.jstype) for side in (pair.old, pair.new))
        yield from pair.differ("jstype", old, new, (_OPTIONS, 6))


@rule(FieldPair, SOURCE, "A string field keeps its UTF-8 validation.", fix=_RESTORE)
def field_same_utf8_validation(pair: FieldPair) -> Iterator[Breach]:
    if _both(pair, "string"):
        old, new = (side.feature("utf8_validation") for side in (pair.old, pair.new))
        yield from pair.differ("UTF-8 validation", old, new, (_OPTIONS, _FEATURES, 4))


@rule(FieldPair, SOURCE, "A string field keeps its UTF-8 validation in Java.", breaks=CODE, fix=_RESTORE)
def field_same_java_utf8_validation(pair: FieldPair) -> Iterator[Breach]:
    if _both(pair, "string") and (old := _java_utf8(pair.old)) != (new := _java_utf8(pair.new)):
        file_option = pair.new.file.find_span((_OPTIONS, 27))
        at = file_option or pair.new.span((_OPTIONS, _FEATURES, _JAVA, 2))
        yield pair.changed("UTF-8 validation in Java", old, new, at)


def _java_utf8(field: Field) -> str:
    verified = field.file.proto.options.java_string_check_utf8 or _language_feature(field, _JAVA) == 2
    return "VERIFY" if verified else field.feature("utf8_validation")


@rule(FieldPair, SOURCE, "A string or bytes field keeps its C++ type.", breaks=CODE, fix=_RESTORE)
def field_same_cpp_string_type(pair: FieldPair) -> Iterator[Breach]:
    if _both(pair, "string", "bytes") and not pair.new.in_map_entry:
        old, new = _cpp_string_type(pair.old), _cpp_string_type(pair.new)
        if (old, new) != ("STRING_PIECE", "STRING"):  # Open-source C++ generates the same code for both.
            yield from pair.differ("C++ type", old, new, (_OPTIONS, 1), (_OPTIONS, _FEATURES, _CPP, 2))


def _cpp_string_type(field: Field) -> str:
    if field.proto.options.HasField("ctype"):
        return pb.FieldOptions.CType.Name(field.proto.options.ctype)
    default = "VIEW" if field.file.proto.edition >= pb.EDITION_2024 else "STRING"
    return {1: "VIEW", 2: "CORD", 3: "STRING"}.get(_language_feature(field, _CPP), default)


def _language_feature(field: Field, language: int) -> int:
    """Returns field 2 of a language's features: `string_type` for C++, `utf8_validation` for Java.

    0 if unset.
    """
    for features in field.feature_sets():
        if values := raw_values(b"".join(raw_values(features.SerializeToString(), language)), 2):
            return int(values[-1])
    return 0
