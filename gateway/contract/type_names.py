"""Translates SQL's names for types, which the one-page forms and the Data Contract Specification use."""

from __future__ import annotations

import re
from typing import Any

_NAMES = {
    "string": "string text varchar nvarchar char nchar character varchar2 uuid enum bytes binary varbinary",
    "integer": "int integer bigint smallint tinyint long short int2 int4 int8 int16 int32 int64",
    "number": "number numeric decimal bignumeric float double real float4 float8 float32 float64",
    "boolean": "boolean bool",
    "date": "date",
    "time": "time",
    "timestamp": "timestamp timestamptz timestamp_tz timestamp_ntz timestamp_ltz datetime datetime2",
    "object": "object record struct",
    "array": "array list",
    "map": "map",
    None: "json jsonb variant any null",
}
_LOGICAL_TYPES = {name: logical for logical, names in _NAMES.items() for name in names.split()}
_SIZED = re.compile(
    r"""
    (?P<name>[a-z0-9_]+) (?:\ precision|\ varying)?
    (?P<sizes> \ *\(\ *
        (?: max | (?P<size>[0-9]{1,9}) (?:\ char|\ byte)? (?:\ *,\ *(?P<scale>[0-9]{1,9}))? )
    \ *\) )?
    (?:\ with(?:out)?(?:\ local)?\ time\ ?zone)? (?P<rest>.*)
    """,
    re.VERBOSE,
)
_ARRAY = re.compile(r"(?:array|list) *[<(](.{1,200})[>)]|(.{1,200})(?:\[[0-9]*\]| array)")
_OTHER_TYPE = re.compile(r"[\[|]|\b(?:or|array)\b")
"""After a known name, these make it some other type: `INT OR STRING` is no integer."""
_DECIMALS = ("decimal", "numeric", "number", "bignumeric")
# Their size counts bytes, and JSON writes bytes as longer text.
_BINARIES = ("bytes", "binary", "varbinary")


def property_of_type(name: str) -> tuple[dict[str, Any] | None, str]:
    """Returns the keys of an ODCS property of this type, and the part of the name that they leave out.

    The keys are None for an unknown type.
    """
    keys: dict[str, Any] | None
    spelt = " ".join(name.lower().split())
    if spelt.endswith(" not null"):
        keys, rest = property_of_type(spelt.removesuffix(" not null"))
        return keys and keys | {"physicalType": name}, f"{rest} not null".strip()
    if array := _ARRAY.fullmatch(spelt):
        items, rest = property_of_type(array[1] or array[2])
        return items and {"logicalType": "array", "physicalType": name, "items": items}, rest
    sized = _SIZED.fullmatch(spelt)
    if not sized or sized["name"] not in _LOGICAL_TYPES:
        return None, spelt
    logical, size, rest = _LOGICAL_TYPES[sized["name"]], sized["size"], sized["rest"].strip()
    if _OTHER_TYPE.search(rest) and not rest.endswith((">", ")")):
        return None, spelt
    # ODCS needs a map's key and value spelt out. An object without properties holds anything.
    keys = {"logicalType": "object" if logical == "map" else logical, "physicalType": name}
    if size and sized["name"] in _DECIMALS:
        keys["customProperties"] = [digits(int(size), int(sized["scale"] or 0))]
    elif size and sized["name"] in _BINARIES:
        rest = f"{sized['sizes']} {rest}".strip()
    elif size and logical == "string":
        keys["logicalTypeOptions"] = {"maxLength": int(size)}
    return keys, rest


def digits(precision: Any, scale: Any) -> dict[str, Any]:
    return {"property": "digits", "value": {"precision": precision, "scale": scale}}
