"""SQL's names for types, which the one-page forms and the Data Contract Specification use."""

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
_SIZED = re.compile(r"([a-z0-9_]+)[a-z ]*(?:\( *([0-9]{1,9}) *(?:, *([0-9]{1,9}) *)?\))?")
_ARRAY = re.compile(r"(?:array|list) *[<(](.{1,200})[>)]|(.{1,200})\[\]")
_DECIMALS = ("decimal", "numeric", "number", "bignumeric")


def property_of_type(name: str) -> dict[str, Any] | None:
    """The keys of an ODCS property of this type, such as `DECIMAL(10,2)`. None for an unknown type."""
    spelt = name.strip().lower()
    if array := _ARRAY.fullmatch(spelt):
        items = property_of_type(array[1] or array[2])
        return items and {"logicalType": "array", "physicalType": name, "items": items}
    sized = _SIZED.match(spelt)
    if not sized or sized[1] not in _LOGICAL_TYPES:
        return None
    keys: dict[str, Any] = {"logicalType": _LOGICAL_TYPES[sized[1]], "physicalType": name}
    if sized[2] and sized[1] in _DECIMALS:
        keys["customProperties"] = [digits(int(sized[2]), int(sized[3] or 0))]
    elif sized[2] and keys["logicalType"] == "string":
        keys["logicalTypeOptions"] = {"maxLength": int(sized[2])}
    elif keys["logicalType"] == "map":
        # ODCS needs a map's key and value spelt out. An object without properties holds anything.
        keys["logicalType"] = "object"
    return keys


def digits(precision: Any, scale: Any) -> dict[str, Any]:
    return {"property": "digits", "value": {"precision": precision, "scale": scale}}
