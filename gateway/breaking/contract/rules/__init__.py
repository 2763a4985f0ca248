"""The rules on contracts. Each is a function under `contract_rule`, which holds its id, text and level."""

from gateway.breaking.contract.rules import (
    blocking,
    consumers,
    fields,
    lifecycle,
    links,
    meaning,
    promises,
    streams,
    unclassified_changes,
)
from gateway.breaking.rules import rules_in

# A pair's changes are found in this order, and a suggested notice names the first three.
RULES = rules_in(
    fields, meaning, blocking, streams, promises, consumers, unclassified_changes, links, lifecycle
)
