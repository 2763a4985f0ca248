"""A contract beside its schema file: whether they still agree, and what their new fields suggest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from gateway.breaking.contract.audience import contacts, touched
from gateway.breaking.contract.editions import Edition
from gateway.breaking.contract.elements import members_of, shape_of
from gateway.breaking.contract.rules import ContractRule
from gateway.breaking.contract.schemas import Link
from gateway.contract.model import Consumer, Stream
from gateway.errors import UsageError
from gateway.findings import Finding
from gateway.violations import Severity

_SOFT_DELETE = re.compile(
    r"(is|has|was)?(been)?(soft)?(deleted|removed|archived|discarded|voided|tombstoned?)"
    r"(at|on|date|time|timestamp|ts|flag)?(ms|utc)?|(soft)?(delete|deletion|del)(at|date|time|timestamp|ts|flag)"
    r"|softdelete|isdelete"
)


def new_disagreements(link: Link, *, schema_changed: bool) -> Iterator[tuple[Finding, list[Consumer]]]:
    """Where only the contract changed they are warnings here, and `gateway lint` fails them."""
    found = _disagreements(link.new, link.after)
    known = {finding.message for finding in _disagreements(link.old, link.before)} if found else set()
    places = {
        place: path
        for path, field in link.after.walk()
        for place in (field.place, *(check.place for check in field.checks))
    }
    for finding in found:
        if finding.message in known:
            continue
        # An open JSON object could hold it still, but the schema has stopped promising it.
        serious = finding.severity is Severity.ERROR or finding.rule == "FIELD_NOT_IN_SCHEMA"
        severity = Severity.ERROR if serious and schema_changed else Severity.WARNING
        paths = [places[finding.place]] if finding.place in places else []
        readers = touched(link.old.contract, link.before, paths)
        message = f"the contract and its schema no longer agree: {finding.message}"
        changed = replace(finding, rule=ContractRule.SCHEMA_AGREES.id, message=message, severity=severity)
        yield replace(changed, affected=contacts(readers)), readers if severity is Severity.ERROR else []


def soft_deletes(link: Link, *, schema_changed: bool) -> Iterator[Finding]:
    """Such a field is optional, and yet changes what every other record means to those who ignore it."""
    after = link.after
    added = {
        path: field.place
        for path, field in after.walk()
        if _suspect(path, field.wire_name) and not field.required
    }
    listed = {path.removesuffix(field.name) + field.wire_name for path, field in after.walk()}
    if schema_changed:
        paths = (path for path, _, _ in members_of(shape_of(link.new, after)))
        added |= {
            path: after.place_of("schemaFile") for path in paths if _suspect(path) and path not in listed
        }
    for path, place in added.items():
        field = after.field(path)
        if after.deletes in (f"soft:{path}", f"soft:{field.wire_name if field else path}"):
            continue
        if link.before.field(path) or (not field and path in _schema_paths(link.old, link.before)):
            continue
        yield Finding(
            ContractRule.SOFT_DELETE.id,
            f"the new field {path} looks like a soft delete, and deletes is {after.deletes or 'not set'}",
            place,
            Severity.WARNING,
            fix=f"if it marks deleted records, write deletes: soft:{path}, which is a major change: "
            "consumers that ignore it would go on counting them",
            affected=contacts(link.old.contract.consumers),
        )


def _suspect(*names: str) -> bool:
    return any(
        _SOFT_DELETE.fullmatch(re.sub(r"[\W_]", "", name.rpartition(".")[2]).lower()) for name in names
    )


def _schema_paths(edition: Edition, stream: Stream) -> set[str]:
    return {path for path, _, _ in members_of(shape_of(edition, stream))}


def _disagreements(edition: Edition, stream: Stream) -> list[Finding]:
    from gateway.authoring.agreement import disagreements
    from gateway.authoring.references import unknown_fields
    from gateway.validation import expression_findings

    if stream.schema_file is None:
        return []
    if isinstance(scope := edition.binding(stream), UsageError):
        return [Finding("SCHEMA_FILE", scope.message, stream.place_of("schemaFile"))]
    rules = [*unknown_fields(scope), *expression_findings(scope)]
    return [
        *(finding for finding in disagreements(scope) if finding.severity is not Severity.INFO),
        *(finding for finding in rules if finding.severity is Severity.ERROR),
    ]
