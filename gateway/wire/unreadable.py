"""Describes registered schemas that the gateway cannot read."""

from __future__ import annotations

from gateway.errors import ContractError, SchemaError, UsageError
from gateway.formats.schemas import Schema, parse_schema
from gateway.formats.source import SchemaSource
from gateway.violations import Code, Severity, Violation

UNREADABLE = "unreadableSchema"
"""The rule of a violation that is the schema's fault, and not the record's."""


def read_registered(source: SchemaSource) -> Schema:
    """Parses a writer's schema. Raises SchemaError, with the subject, version, place and cause."""
    # Judging ciphertext would dead-letter every good record as malformed.
    if source.encrypts_payload:
        raise SchemaError(
            f"{source.label} has an ENCRYPT_PAYLOAD rule, so its records cannot be checked; "
            "encrypt single fields instead"
        )
    try:
        return parse_schema(source)
    except (UsageError, RecursionError) as error:
        raise cannot_read(source.label, error) from None


def cannot_read(label: str, error: UsageError | RecursionError) -> SchemaError:
    if isinstance(error, ContractError):
        return SchemaError(f"cannot apply the contract to {label}: {error}")
    if isinstance(error, RecursionError):
        cause = "its types are nested too deeply"
    elif error.place and str(error.place.path) == label:
        cause = f"line {error.place.line}: {error.message}"
    else:
        cause = str(error)
    return SchemaError(f"cannot read the schema {label}: {cause}")


def as_violation(error: SchemaError) -> Violation:
    return Violation(Code.SCHEMA, UNREADABLE, None, Severity.ERROR, str(error))
