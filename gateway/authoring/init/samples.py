"""The rules that sample records suggest."""

from __future__ import annotations

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations
from typing import Any

from gateway.authoring.init.inference import MOMENT
from gateway.authoring.init.schema_properties import Property, allowed_values
from gateway.authoring.init.yaml_text import Comment, OneLine
from gateway.wording import counted

_IDENTIFIER = re.compile(r"(?i:(?:^|[_.-])(?:id|key|uuid|guid|number|no|code|ref))$|[a-z](?:Id|ID|Key|No)$")
_PROPOSED = {"severity": "warning", "tags": ["proposal"]}
_FEWEST_RECORDS = 10
_MOST_LISTED_VALUES = 20
_RECORDS_FOR_EACH_VALUE = 5
_KEY_CANDIDATES = 8


def propose(properties: list[Property], records: Sequence[dict[str, Any]], *, with_key: bool) -> list[Any]:
    """Adds proposals to the properties, and returns those for the whole record. Each only warns."""
    if len(records) < _FEWEST_RECORDS:
        return [Comment(f"With {_FEWEST_RECORDS} or more samples, init proposes keys, values and baselines.")]
    columns = list(_columns(properties, records, ""))
    for path, described, values in columns:
        if rules := list(_for_field(path, described, values)):
            described["quality"] = [*described.get("quality", ()), *rules]
    return list(_for_key(columns)) if with_key else []


_Column = tuple[str, Property, list[Any]]


def _columns(properties: list[Property], records: Sequence[Any], prefix: str) -> Iterator[_Column]:
    for described in properties:
        name = described["name"]
        values = [record.get(name) if isinstance(record, dict) else None for record in records]
        if described.get("properties"):
            yield from _columns(described["properties"], values, f"{prefix}{name}.")
        elif described.get("logicalType") not in (None, "object", "array", "map"):
            yield prefix + name, described, values


def _proposal(reason: str, rule: dict[str, Any]) -> dict[str, Any]:
    return {"description": f"Proposal: {reason}.", **rule, **_PROPOSED}


def _for_field(path: str, described: Property, values: list[Any]) -> Iterator[dict[str, Any]]:
    present = [value for value in values if value is not None]
    samples = counted(len(present), "sample")
    if len(present) == len(values) and not described.get("required") and "physicalType" not in described:
        yield OneLine(metric="nullValues", mustBe=0, **_PROPOSED)
    if len(present) < _FEWEST_RECORDS:
        return
    if described["logicalType"] == "string" and not described.get("quality"):
        counts = Counter(present)
        few = len(counts) <= min(_MOST_LISTED_VALUES, len(present) / _RECORDS_FOR_EACH_VALUE)
        # Many values that were seen only once foretell many that were not seen.
        settled = sum(count == 1 for count in counts.values()) <= len(present) / 50
        if few and settled and all(isinstance(value, str) and "@" not in value for value in counts):
            yield _proposal(f"{samples} have only these values", allowed_values(sorted(counts)))
    elif described["logicalType"] in ("integer", "number") and (median := _median(path, present)):
        check = {"check": "quantile", "q": Decimal("0.5"), "baseline": median, "band": "25%"}
        rule = {"type": "custom", "engine": "gateway", "implementation": OneLine(check)}
        yield _proposal(f"the median stays near that of {samples}", rule)


def _median(path: str, values: list[Any]) -> Decimal | None:
    """Returns the median, or None where a drift in it would mean nothing: an identifier, a time, a flag, or a
    median of zero.
    """
    name = path.rpartition(".")[2]
    # A number can also be stored as bytes, or be "NaN".
    plain = (value for value in values if type(value) in (int, float, Decimal))
    numbers = [Decimal(str(value)) for value in plain if type(value) is not float or math.isfinite(value)]
    if _IDENTIFIER.search(name) or MOMENT.search(name) or len(set(numbers)) < 3:
        return None
    median = statistics.median_low(numbers)
    return Decimal(f"{median:.6g}") if median and abs(median.adjusted()) < 30 else None


def _for_key(columns: list[_Column]) -> Iterator[dict[str, Any]]:
    """Proposes a key: the fewest fields that tell all samples apart, of which one must be named like an
    identifier.
    """
    complete = [
        (path, values)
        for path, described, values in columns
        if described["logicalType"] in ("string", "integer", "timestamp", "date")
        and not any(value is None or isinstance(value, dict | list) for value in values)
    ]
    complete.sort(key=lambda column: (not _IDENTIFIER.search(column[0]), column[0].count(".")))
    for size in (1, 2):
        for key in combinations(complete[:_KEY_CANDIDATES], size):
            rows = list(zip(*(values for _, values in key), strict=True))
            named = _IDENTIFIER.search(key[0][0]) or not _IDENTIFIER.search(complete[0][0])
            if named and len(set(rows)) == len(rows):
                arguments = {"properties": [path for path, _ in key]}
                rule = {"metric": "duplicateValues", "arguments": arguments, "mustBe": 0}
                yield _proposal(f"no two of {counted(len(rows), 'sample')} share this key", rule)
                return
