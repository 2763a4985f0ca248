"""A stream's CEL rules and derivations: as steps of a plan, and as findings for lint.

The CEL compiler finds an expression's types and the fields that it reads. Here its code is thrown away.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from gateway.binding.record import RecordBinding
from gateway.cel.compiler import Compiler
from gateway.cel.derivations import emit_derivation, rounding_scale
from gateway.cel.functions import UnknownName
from gateway.cel.paths import paths_read
from gateway.cel.syntax import parse
from gateway.cel.terms import term_of
from gateway.cel.tokens import ExpressionError
from gateway.cel.verdicts import Subject, emit_condition
from gateway.codegen.scope import Scope
from gateway.contract import model
from gateway.contract.model import Field, Stream
from gateway.errors import Place
from gateway.findings import Finding
from gateway.validation.plan import Derivation, Expression, Rule, Unevaluable
from gateway.violations import Severity
from gateway.wording import printable, quoted

_Bind = Callable[[RecordBinding, bool], tuple[Compiler, Rule]]
"""Takes the record, and whether a mistake of type is refused."""


def bind_expressions(record: RecordBinding, stream: Stream) -> tuple[list[Rule], list[str]]:
    """Gives the stream's rules, and the names of those that are left out for reading an encrypted field."""
    contract = _contract_only(record)
    wanted: list[tuple[Subject, _Bind]] = [
        (Subject(f"{path}.expression", text, field=path), partial(_derivation, path, text))
        for path, _, text in _derivations(stream)
        if _meaning_only(contract, path, text) is None
    ]
    wanted += [(_subject(rule), partial(_expression, rule)) for rule in stream.expressions]
    rules: list[Rule] = []
    skipped = []
    for subject, bind in wanted:
        # Tried first on a copy, so that a rule which is left out decodes nothing.
        try:
            encrypted = bind(record.blank(), False)[0].access.encrypted
        except ExpressionError as error:
            message = f"{subject.title} cannot be evaluated with this record's schema: {error.message}"
            rules.append(Unevaluable(subject.rule, message, subject.severity, subject.field))
            continue
        if encrypted:
            skipped.append(subject.rule)
        else:
            rules.append(bind(record, False)[1])
    return rules, skipped


def expression_findings(record: RecordBinding) -> list[Finding]:
    findings: list[Finding] = []
    contract = _contract_only(record)
    for path, field, text in _derivations(record.stream):
        title, place = f"the derivation of {printable(path)}", field.derivation_place or field.place
        if reason := _meaning_only(contract, path, text):
            message = f"{title} is meaning only and is not checked: {reason}"
            findings.append(Finding("DERIVATION_MEANING_ONLY", message, place, Severity.WARNING))
        else:
            findings += _findings(
                record, partial(_derivation, path, text), title, text, place, null_passes=True
            )
    for rule in record.stream.expressions:
        findings += _findings(
            record, partial(_expression, rule), f"rule {quoted(rule.name)}", rule.text, rule.place
        )
    return findings


def fields_read(text: str) -> set[str]:
    """Gives the dotted paths that an expression names, or none for text that is not CEL."""
    try:
        return paths_read(parse(text))
    except ExpressionError:
        return set()


def _expression(rule: model.Expression, record: RecordBinding, strict: bool) -> tuple[Compiler, Rule]:
    tree = parse(rule.text)
    compiler = emit_condition(Scope(record), tree, _subject(rule), strict=strict)
    term, reads = term_of(tree, compiler.compiled), frozenset(compiler.access.fields)
    return compiler, Expression(rule.name, rule.text, rule.severity, term, reads)


def _derivation(path: str, text: str, record: RecordBinding, strict: bool) -> tuple[Compiler, Rule]:
    tree = parse(text)
    compiler, derived = emit_derivation(Scope(record), path, tree, text, strict=strict)
    return compiler, Derivation(
        f"{path}.expression",
        text,
        derived,
        term_of(tree, compiler.compiled),
        frozenset({derived[0].name, *compiler.access.fields}),
        rounding_scale(derived[-1]),
        bool(compiler.null_tested),
    )


def _subject(rule: model.Expression) -> Subject:
    return Subject(rule.name, rule.text, rule.severity)


def _derivations(stream: Stream) -> list[tuple[str, Field, str]]:
    return [(path, field, field.derivation) for path, field in stream.walk() if field.derivation]


def _contract_only(record: RecordBinding) -> RecordBinding:
    return RecordBinding(record.stream, record.expected, record.expected)


def _meaning_only(contract: RecordBinding, path: str, text: str) -> str | None:
    """Says why a derivation is only a description. The contract decides that, never a writer."""
    try:
        parse(text)
    except ExpressionError as error:
        return f"it is not CEL: {error.message}"
    try:
        _derivation(path, text, contract.blank(), False)
    except ExpressionError as error:
        return error.message if isinstance(error, UnknownName) else None
    return None


def _findings(
    record: RecordBinding, bind: _Bind, title: str, text: str, place: Place, *, null_passes: bool = False
) -> Iterator[Finding]:
    try:
        compiler, _ = bind(record.blank(), True)
    except ExpressionError as error:
        where = "" if error.position is None else f", at {quoted(text[error.position :] or text[-20:], 20)}"
        yield Finding("EXPRESSION_INVALID", f"{title}{where}: {error.message}", place)
        return
    if encrypted := ", ".join(sorted(compiler.access.encrypted)):
        message = f"{title} is not enforced: it reads {printable(encrypted)}, which is encrypted"
        yield Finding("UNENFORCED", message, place, Severity.WARNING)
        return
    for label in () if null_passes else compiler.out.unguarded:
        message = (
            f"{title} fails where {label} is null; make the field required, or write `{label} == null || ...`"
        )
        yield Finding("EXPRESSION_NULLABLE", message, place, Severity.WARNING)
    for warning in dict.fromkeys(compiler.out.warnings):
        yield Finding("EXPRESSION_NEVER_EQUAL", f"{title}: {warning}", place, Severity.WARNING)
