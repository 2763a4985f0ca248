"""Breaks a copy of a contract in four ways, and runs the real checks on each."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from gateway.breaking.baselines import Baseline
from gateway.breaking.blame import CheckRule
from gateway.breaking.check import check_path
from gateway.breaking.comparison import Options
from gateway.breaking.contract import fault_injection
from gateway.breaking.contract.affected_consumers import consumers_reading, with_contact
from gateway.breaking.contract.elements import shape_of
from gateway.breaking.contract.renumbering import NUMBER_RULES
from gateway.breaking.contract.revisions import ContractRevision, copy_as_repository
from gateway.breaking.contract.rules.fields import field_removed
from gateway.breaking.contract.rules.lifecycle import version_rises
from gateway.breaking.contract.rules.meaning import meaning_changed
from gateway.breaking.settings import FILE_NAME
from gateway.breaking.trees import FolderTree
from gateway.contract.checks import CheckKind
from gateway.contract.model import Contract, Field, LogicalType, Mode, Stream
from gateway.errors import UsageError
from gateway.textfiles import read_text
from gateway.validation import Validator
from gateway.violations import Severity
from gateway.wire.envelopes import envelope_named
from gateway.wording import quoted

_ODD_VALUE = "not a valid value"


class Verdict(StrEnum):
    CAUGHT = "caught"
    MISSED = "missed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Result:
    fault: str
    """`delete`, `reuse`, `redefine` or `record`."""
    action: str
    verdict: Verdict
    detail: str
    check: str | None = None
    rules: tuple[str, ...] = ()
    told: tuple[str, ...] = ()


def drill(contract: Contract, stream: Stream) -> Iterator[Result]:
    with tempfile.TemporaryDirectory(prefix="gateway-drill-") as scratch:
        run = _Drill(contract, stream, Path(scratch))
        yield run.first("delete", "delete a field", run.delete)
        yield run.first("reuse", "reuse a number", run.reuse)
        yield run.first("redefine", "redefine a field", run.redefine)
        yield run.send_bad_record()


class _Drill:
    def __init__(self, contract: Contract, stream: Stream, scratch: Path) -> None:
        tree = FolderTree(contract.path.parent)
        self._revision = ContractRevision(tree, contract.path.name, read_text(contract.path), contract, None)
        self._contract, self._stream, self._scratch = contract, stream, scratch
        self._schema = self._revision.schema_name(stream)
        # Settings can turn rules off, which is among the things that a drill is for.
        above = {*tree.folders_above(self._revision.name), *tree.folders_above(self._schema or ".")}
        settings = [tree.join(folder, file) for folder in above for file in (FILE_NAME, "buf.yaml")]
        self._names = [*self._revision.files(), *settings]
        self._baseline = copy_as_repository(tree, self._names, scratch / "baseline")[
            self._revision.name
        ].parent
        self._fields = sorted(stream.fields, key=self._interest, reverse=True)

    def first(self, fault: str, action: str, attempt: Callable[[Field], Result | None]) -> Result:
        """Attempts a fault on the first field that lends itself: another may leave a file that
        does not load.
        """
        reason = "no field of the contract can be edited so"
        if fault == "reuse" and not self._schema:
            return Result(fault, action, Verdict.SKIPPED, "the stream has no schemaFile, and so no numbers")
        for field in self._fields:
            try:
                if result := attempt(field):
                    return result
            except UsageError as error:
                reason = f"the broken copy could not be checked: {error.message}"
        return Result(fault, action, Verdict.MISSED, reason)

    def delete(self, field: Field) -> Result | None:
        if (contract := fault_injection.contract_without(self._revision.text, field)) is None:
            return None
        edits = {self._revision.name: contract}
        if self._schema and (schema := fault_injection.schema_without(self._in_schema(field))):
            edits[self._schema] = schema
        return self._check("delete", f"delete the field {field.name}", edits, {field_removed.id})

    def reuse(self, field: Field) -> Result | None:
        if not self._schema or (edit := fault_injection.schema_reusing(self._in_schema(field))) is None:
            return None
        text, is_number = edit
        if is_number:
            action = f"give the number of {field.name} to another field"
            return self._check("reuse", action, {self._schema: text}, NUMBER_RULES)
        action = f"give the name {field.name} to another type, since this schema has no numbers"
        return self._check("reuse", action, {self._schema: text}, None)

    def redefine(self, field: Field) -> Result | None:
        action = f"redefine {field.name}, and leave its type as it is"
        if self._contract.dialect == "dcs":
            reason = "this dialect has no definitions; `gateway init --from` converts it to one that has"
            return Result("redefine", action, Verdict.MISSED, reason)
        text = fault_injection.contract_redefining(self._revision.text, field, self._contract.dialect)
        if text is None:
            return None
        return self._check("redefine", action, {self._revision.name: text}, {meaning_changed.id})

    def send_bad_record(self) -> Result:
        validator, stream = Validator(self._stream), self._stream
        for field, value, words in sorted(self._bad_values(), key=lambda each: each[1] is None):
            row = {field.wire_name: value}
            found = validator.check_plain(envelope_named(stream.envelope).wrap(row))
            errors = [
                each
                for each in found
                if each.severity is Severity.ERROR
                and (each.field or "").removeprefix("after.") in (field.name, field.wire_name)
            ]
            if errors:
                enforced = stream.mode is Mode.ENFORCE
                fate = (
                    f"it goes to {stream.dead_letter_topic}"
                    if enforced
                    else f"{stream.mode} mode lets it through"
                )
                owner = self._contract.owner
                return Result(
                    "record",
                    f"send a record whose {field.name} is {words}",
                    Verdict.CAUGHT if enforced else Verdict.MISSED,
                    f"{errors[0]}; {fate}",
                    "gateway validate",
                    tuple(dict.fromkeys(each.rule for each in errors)),
                    (with_contact(owner, self._contract.contact),) if owner else (),
                )
        return Result("record", "send a bad record", Verdict.MISSED, "no field has a type or a blocking rule")

    def _bad_values(self) -> Iterator[tuple[Field, object, str]]:
        """Yields values that break the contract, with well-typed ones first, which only a
        contract can catch.
        """
        for field in self._fields:
            kinds = {check.kind for check in field.checks if check.blocks}
            if field.type is LogicalType.STRING and kinds & {CheckKind.ALLOWED, CheckKind.PATTERN}:
                yield field, _ODD_VALUE, quoted(_ODD_VALUE)
        for field in self._fields:
            if field.required:
                yield field, None, "null"
            elif field.type:
                yield (
                    (field, 1, "a number")
                    if field.type is LogicalType.STRING
                    else (field, _ODD_VALUE, "text")
                )

    def _interest(self, field: Field) -> tuple[bool, bool, bool]:
        readers = consumers_reading(self._contract, self._stream, [field.name])
        return bool(readers), bool(field.definition), not field.primary_key

    def _in_schema(self, field: Field) -> fault_injection.Target:
        tree, name = self._revision.tree, self._schema or ""
        shape = shape_of(self._revision, self._stream)
        member = shape.members.get(field.wire_name) if shape else None
        return fault_injection.Target(
            tree.read(name) or "",
            tree.path(name),
            self._stream.format,
            shape.name if shape else "",
            field.wire_name,
            member.number if member else None,
        )

    def _check(self, fault: str, action: str, edits: Mapping[str, str], expected: Set[str] | None) -> Result:
        """Checks an edited copy.

        The fault is caught where an expected rule fails the build, or any rule if none is expected.
        """
        copies = copy_as_repository(self._revision.tree, self._names, self._scratch / "broken")
        for name, text in edits.items():
            copies[name].write_text(text, encoding="utf-8")
        outcome = check_path(copies[self._revision.name], Baseline(FolderTree(self._baseline)), Options())
        meant = [each for each in outcome.findings if expected is None or each.rule in expected]
        errors = [each for each in outcome.findings if each.severity is Severity.ERROR]
        for each in errors:
            if each.rule == CheckRule.FILE_NOT_PARSED:
                raise UsageError(each.message, each.place)
        if caught := [each for each in meant if each in errors]:
            causes = [each for each in (*caught, *errors) if each.rule != version_rises.id]
            rules = tuple(dict.fromkeys(each.rule for each in causes))
            told = tuple(dict.fromkeys(team for each in causes for team in each.affected))
            return Result(fault, action, Verdict.CAUGHT, caught[0].message, "gateway breaking", rules, told)
        if meant and not self._revision.is_enforced(self._stream):
            return Result(
                fault, action, Verdict.MISSED, f"it is only a warning while the mode is {self._stream.mode}"
            )
        return Result(
            fault,
            action,
            Verdict.MISSED,
            "no rule reported it; see whether gateway.yaml or buf.yaml turns one off",
        )
