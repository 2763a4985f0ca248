"""Writes code that passes over an envelope's stand-ins for the columns that a database did not send."""

from __future__ import annotations

from collections.abc import Mapping

from gateway.codegen.builder import CodeBuilder
from gateway.codegen.scope import Scope
from gateway.formats.shapes import DYNAMIC, Kind

_CAN_BE_UNAVAILABLE = DYNAMIC | {Kind.STRING, Kind.BYTES, Kind.ARRAY, Kind.MAP}


def emit_unavailable_values(scope: Scope, code: CodeBuilder, variables: Mapping[str, str]) -> None:
    """Makes each such column unknown, so that no rule judges it."""
    for name, variable in variables.items() if scope.envelope.placeholders else ():
        if name in scope.root.members and scope.root.members[name].shape.kind in _CAN_BE_UNAVAILABLE:
            emit_unavailable_value(scope, code, variable, name)


def emit_unavailable_value(scope: Scope, code: CodeBuilder, variable: str, name: str) -> None:
    with code.block(f"if {is_placeholder(scope, code, variable)}:"):
        code.add(f"{variable} = None", f"unknown += ({code.const(name)},)")


def is_placeholder(scope: Scope, code: CodeBuilder, variable: str) -> str:
    return f"({variable} in {code.const(scope.envelope.placeholders)})"
