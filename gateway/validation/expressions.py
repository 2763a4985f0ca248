"""A stream's CEL rules and derivations: as code for a writer's schema, and as findings for lint."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from gateway.contract.model import Expression, Field
from gateway.errors import Place
from gateway.findings import Finding
from gateway.validation.cel.compiler import Compiler
from gateway.validation.cel.derivations import emit_derivation
from gateway.validation.cel.functions import UnknownName
from gateway.validation.cel.paths import paths_read
from gateway.validation.cel.syntax import parse
from gateway.validation.cel.tokens import ExpressionError
from gateway.validation.cel.verdicts import Subject, evaluating, values_read
from gateway.validation.scope import Scope
from gateway.violations import Code, Severity
from gateway.wording import printable, quoted

_Emit = Callable[..., Compiler]


def emit_expressions(scope: Scope) -> list[str]:
    """Returns the names of the rules that are left out because they read an encrypted field."""
    contract = _contract_only(scope)
    rules: list[tuple[Subject, _Emit]] = [
        (Subject(f"{path}.expression", text, field=path), partial(emit_derivation, path=path, text=text))
        for path, _, text in _derivations(scope)
        if _meaning_only(contract, path, text) is None
    ]
    rules += [(_subject(rule), partial(_emit_rule, rule=rule)) for rule in scope.stream.expressions]
    skipped = []
    for subject, emit in rules:
        # Tried first on a copy, so that a rule which is left out leaves no lines and decodes nothing.
        try:
            encrypted = emit(scope.blank(), strict=False).access.encrypted
        except ExpressionError as error:
            message = f"{subject.title} cannot be evaluated with this record's schema: {error.message}"
            subject.report(scope, Code.EXPRESSION, scope.code.const(message))
            continue
        if encrypted:
            skipped.append(subject.rule)
        else:
            emit(scope, strict=False)
    return skipped


def expression_findings(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    contract = _contract_only(scope)
    for path, field, text in _derivations(scope):
        title, place = f"the derivation of {printable(path)}", field.derivation_place or field.place
        if reason := _meaning_only(contract, path, text):
            message = f"{title} is meaning only and is not checked: {reason}"
            findings.append(Finding("DERIVATION_MEANING_ONLY", message, place, Severity.WARNING))
        else:
            emit = partial(emit_derivation, path=path, text=text)
            findings += _findings(scope, emit, title, text, place, null_passes=True)
    for rule in scope.stream.expressions:
        emit = partial(_emit_rule, rule=rule)
        findings += _findings(scope, emit, f"rule {quoted(rule.name)}", rule.text, rule.place)
    return findings


def is_checkable_derivation(scope: Scope, path: str) -> bool:
    field = scope.stream.field(path)
    return bool(
        field and field.derivation and _meaning_only(_contract_only(scope), path, field.derivation) is None
    )


def fields_read(text: str) -> set[str]:
    """The dotted paths that an expression names. Empty for text that is not CEL."""
    try:
        return paths_read(parse(text))
    except ExpressionError:
        return set()


def _emit_rule(scope: Scope, rule: Expression, *, strict: bool) -> Compiler:
    compiler = Compiler(scope, strict=strict)
    condition = compiler.condition(parse(rule.text))
    subject = _subject(rule, frozenset(compiler.access.fields))
    message = f"{scope.code.const(f'{subject.title} is false')} + {values_read(compiler)}"
    with evaluating(scope, compiler, subject), scope.code.block(f"if not {condition.source}:"):
        subject.report(scope, Code.EXPRESSION, message)
    return compiler


def _subject(rule: Expression, reads: frozenset[str] = frozenset()) -> Subject:
    return Subject(rule.name, rule.text, rule.severity, reads=reads)


def _derivations(scope: Scope) -> list[tuple[str, Field, str]]:
    return [(path, field, field.derivation) for path, field in scope.stream.walk() if field.derivation]


def _contract_only(scope: Scope) -> Scope:
    return Scope(scope.stream, scope.expected, scope.expected)


def _meaning_only(contract: Scope, path: str, text: str) -> str | None:
    """Why a derivation is no more than a description. The contract decides that, never a writer."""
    try:
        parse(text)
    except ExpressionError as error:
        return f"it is not CEL: {error.message}"
    try:
        emit_derivation(contract.blank(), path, text, strict=False)
    except ExpressionError as error:
        return error.message if isinstance(error, UnknownName) else None
    return None


def _findings(
    scope: Scope, emit: _Emit, title: str, text: str, place: Place, *, null_passes: bool = False
) -> Iterator[Finding]:
    try:
        compiler = emit(scope.blank(), strict=True)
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
