"""Reads a field descriptor's label. protobuf 5 has only `label`, and protobuf 7 only the two properties."""

from __future__ import annotations

from typing import Any


def is_repeated(field: Any) -> bool:
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED)


def is_required(field: Any) -> bool:
    return bool(field.is_required if hasattr(field, "is_required") else field.label == field.LABEL_REQUIRED)
