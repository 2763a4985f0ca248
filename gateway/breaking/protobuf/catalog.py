"""Collects every rule for Protobuf."""

from gateway.breaking import numbering
from gateway.breaking.protobuf import (
    declaration_rules,
    deletion_rules,
    field_rules,
    stream_rules,
    validate_rules,
)
from gateway.breaking.rules import rules_in

RULES = rules_in(deletion_rules, declaration_rules, field_rules, numbering, stream_rules, validate_rules)
