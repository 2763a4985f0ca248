"""Checks records against a contract: a record goes in and its violations come out, with no I/O.

A contract and a writer's schema are bound to a frozen `plan`. The `python` back end writes the plan as one
function, which is the reference and writes every message. The `columns` back end accepts most of a batch
without it. Other packages use only the names that are listed here.
"""

from gateway.validation.batches import Records, Screener, Screening
from gateway.validation.cache import WriterReport
from gateway.validation.event_types import validator_for
from gateway.validation.inspection import ColumnUse, column_use, generated_code, protovalidate_problems
from gateway.validation.planning.conditions import unenforceable
from gateway.validation.planning.expressions import expression_findings, fields_read
from gateway.validation.python.well_formed import Check, avro_record_end, payload_check
from gateway.validation.registry_rules import compile_writer
from gateway.validation.validator import Validator

__all__ = [  # noqa: RUF022
    # To check records, one at a time or by batch.
    "validator_for",
    "Validator",
    "WriterReport",
    "Screener",
    "Records",
    "Screening",
    # To check only that bytes follow their schema.
    "payload_check",
    "avro_record_end",
    "Check",
    # To learn what would be checked, and how.
    "compile_writer",
    "expression_findings",
    "protovalidate_problems",
    "unenforceable",
    "fields_read",
    "generated_code",
    "column_use",
    "ColumnUse",
]
