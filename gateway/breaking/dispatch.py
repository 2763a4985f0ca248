"""Hands each pair of schemas to the checker of its format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.breaking import comparison as file_rules
from gateway.breaking.comparison import Comparison, Outcome, SchemaFile
from gateway.breaking.rules import DEFAULT_CATEGORIES, Level, Selection, rules_in
from gateway.errors import Place, SchemaError
from gateway.formats.source import Format


def check_schemas(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    """Applies the rules to schemas that are already paired."""
    try:
        return Outcome.combine(_outcomes(comparison, files))
    except RecursionError:
        raise SchemaError(f"a schema in {comparison.tree.folder} is nested too deeply to compare") from None


def _outcomes(comparison: Comparison, files: Sequence[SchemaFile]) -> Iterator[Outcome]:
    """Runs each format's checker. Each format's libraries are imported only if it is there."""
    selection = Selection.of(rules_in(file_rules), comparison.options.categories or DEFAULT_CATEGORIES)
    by_format: dict[Format, list[SchemaFile]] = {form: [] for form in Format}
    for file in files:
        if not file.changed_format and (file.new or file.format is Format.PROTOBUF):
            by_format[file.format].append(file)
            continue
        place = Place(comparison.tree.path(file.new)) if file.new else None
        findings = [replace(each, place=place, deleted_file=file.old) for each in selection.apply(file)]
        yield Outcome(findings, {file.element: Level.MAJOR})
    if by_format[Format.PROTOBUF]:
        from gateway.breaking.protobuf.check import check_protobuf

        yield check_protobuf(comparison, by_format[Format.PROTOBUF])
    if by_format[Format.AVRO]:
        from gateway.breaking.avro.check import check_avro

        yield check_avro(comparison, by_format[Format.AVRO])
    if by_format[Format.JSON]:
        from gateway.breaking.json_schema.check import check_json_schemas

        yield check_json_schemas(comparison, by_format[Format.JSON])
