"""Words each term of a contract, and says where it is enforced."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from gateway.authoring.bound_fields import bound_fields
from gateway.authoring.lint import bind_streams, require_enforceable
from gateway.authoring.unenforced import unenforced_terms
from gateway.binding.record import RecordBinding
from gateway.contract.model import Contract, Field, Stream
from gateway.contract.terms import Rule
from gateway.durations import format_duration
from gateway.errors import Place
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.violations import Severity
from gateway.wire.envelopes import envelope_named
from gateway.wording import percent


class Where(StrEnum):
    RECORD = "record"
    ALERT = "alert"
    AUDIT = "audit"
    CI = "ci"
    NOWHERE = "nowhere"


@dataclass(frozen=True)
class Term:
    where: Where
    name: str
    """The rule's name, as violations and alerts give it, or else the key that it is written under."""
    meaning: str
    """For a term that is enforced nowhere, why not."""
    place: Place
    severity: Severity | None = None
    field: str | None = None
    stream: str | None = None
    """Its clean topic. None for a term of the whole contract."""
    event_type: str | None = None

    @property
    def title(self) -> str | None:
        return f"{self.stream} {self.event_type}" if self.event_type else self.stream

    def of(self, stream: Stream | None) -> Term:
        return replace(self, stream=stream.topic, event_type=stream.event_type) if stream else self


def explain_contract(contract: Contract, limits: Limits = DEFAULT_LIMITS) -> list[Term]:
    """Lists a contract's terms.

    Raises ContractError for a contract that could not be run, of which nothing is enforced.
    """
    findings = require_enforceable(contract, limits)
    bindings, _ = bind_streams(contract, limits)
    objects = {stream.name: stream for stream in contract.objects}
    gaps = [
        Term(Where.NOWHERE, gap.term, gap.reason, gap.place).of(objects.get(gap.stream or ""))
        for gap in unenforced_terms(contract, bindings)
    ]
    terms = [term.of(binding.stream) for binding in bindings for term in _of_stream(binding)]
    unenforced = {gap.place for gap in gaps}
    for finding in findings:
        if finding.place and finding.place not in unenforced:
            term = next((term for term in terms if term.place == finding.place), None)
            term = term or Term(Where.NOWHERE, "unknown key", "", finding.place)
            gaps.append(replace(term, where=Where.NOWHERE, meaning=finding.message, severity=None))
            unenforced.add(finding.place)
    # What `breaking` compares is compared whether or not a record can be checked against it.
    kept = [
        term
        for term in (*terms, *_of_contract(contract))
        if term.where is Where.CI or term.place not in unenforced
    ]
    return sorted([*kept, *gaps], key=lambda term: (list(Where).index(term.where), term.place.line))


def _of_rule(where: Where, rule: Rule, meaning: str, field: str | None = None) -> Term:
    return Term(where, rule.name, meaning, rule.place, rule.severity, field)


def _of_stream(binding: RecordBinding) -> Iterator[Term]:
    stream = binding.stream
    yield from _of_settings(stream)
    for field, bound, _ in bound_fields(binding.root):
        yield from _of_field(field, bound.path)
    for expression in stream.expressions:
        yield _of_rule(Where.RECORD, expression, " ".join(expression.text.split()))
    window = f"within {format_duration(stream.unique_within)}, in each partition"
    for key in stream.unique_keys:
        yield _of_rule(Where.RECORD, key, f"no two records share {', '.join(key.fields)} {window}")
        yield Term(Where.CI, key.name, "a change of the key is major", key.place)
    if order := stream.ordered_by:
        meaning = f"{order.field} never decreases for one {', '.join(order.key)} {window}"
        place = stream.place_of("orderedBy")
        yield Term(Where.RECORD, f"{order.field}.out_of_order", meaning, place, Severity.ERROR, order.field)
    for guarantee in stream.guarantees:
        yield _of_rule(Where.ALERT, guarantee, guarantee.phrase())
    for sql in stream.sql_rules:
        result = f"a value that is {sql.threshold}" if sql.threshold else "no rows"
        yield _of_rule(Where.AUDIT, sql, f"its SQL gives {result}")
    for link in stream.relationships:
        target = f"{link.target} ({', '.join(link.target_fields)})"
        yield _of_rule(Where.AUDIT, link, f"each {', '.join(link.fields)} is found in {target}")
    for golden in stream.goldens:
        meaning = f"`validate --golden` finds the values of {golden.file.name}, by {', '.join(golden.key)}"
        yield _of_rule(Where.CI, golden, meaning)
    if stream.grain:
        yield Term(Where.CI, "grain", f"a change is major: {stream.grain}", stream.place)


def _of_field(field: Field, path: str) -> Iterator[Term]:
    subject = path if field.name else f"each element of {path}"
    if field.type:
        meaning = f"{subject} has the type {field.type}"
        yield Term(Where.RECORD, f"{path}.type", meaning, field.place, Severity.ERROR, path)
    for check in field.checks:
        yield _of_rule(Where.RECORD, check, f"{subject} {check.phrase()}", path)
    derived_at = field.derivation_place or field.place
    if field.derivation:
        meaning = f"{subject} equals {' '.join(field.derivation.split())}"
        yield Term(Where.RECORD, f"{path}.expression", meaning, derived_at, Severity.ERROR, path)
    meanings = {
        "definition": field.definition,
        "derivation": field.derivation,
        "unit": field.unit,
        "transformLogic": field.transform_logic,
        "defaultTimezone": field.time_zone,
    }
    for key, text in meanings.items():
        if text:
            place = derived_at if key == "derivation" else field.place
            yield Term(Where.CI, f"{path}.{key}", f"a change is major: {text}", place, field=path)
    if field.classified and field.classification:
        meaning = f"{subject} is {field.classification}, so no message quotes its value"
        yield Term(Where.RECORD, f"{path}.classification", meaning, field.place, field=path)


def _of_settings(stream: Stream) -> Iterator[Term]:
    def on_record(setting: str, meaning: str, severity: Severity | None = Severity.ERROR) -> Term:
        return Term(Where.RECORD, setting, meaning, stream.place_of(setting), severity)

    schema = f"a schema of {', '.join(stream.subjects)}" if stream.uses_registry else None
    schema = schema or (stream.schema_file.name if stream.schema_file else None)
    meaning = f"the value is valid {stream.format}" + (f", written with {schema}" if schema else "")
    yield Term(Where.RECORD, "format", meaning, stream.place_of("schemaFile"), Severity.ERROR)
    if stream.message_type:
        yield on_record("messageType", f"the message is {stream.message_type}")
    if stream.key_subjects:
        yield on_record(
            "keySubjects", f"the key is written with a schema of {', '.join(stream.key_subjects)}"
        )
    if stream.envelope:
        yield on_record("envelope", envelope_named(stream.envelope).description, None)
    if stream.event_type:
        others = "forwarded" if stream.other_events == "forward" else "rejected"
        meaning = (
            f"these rules are for {stream.event_type}, by {stream.event_type_from}; other types are {others}"
        )
        yield on_record("eventType", meaning, None)
    if stream.decimals:
        yield on_record(
            "decimals", "a decimal may be Kafka Connect's base64, with its physicalType's scale", None
        )
    if stream.times:
        yield on_record("times", "a time may be in one of Jackson's default forms", None)
    if stream.unreadable_schema == "reject":
        yield on_record("unreadableSchema", "the gateway can read the schema that the record names")
    if stream.registry_rules != "ignore":
        severity = Severity.ERROR if stream.registry_rules == "enforce" else Severity.WARNING
        yield on_record("registryRules", "the record meets the conditions in its schema's ruleSet", severity)
    if stream.tombstones == "reject":
        yield on_record("tombstones", "the value is never null")
    if stream.unlisted_fields != "allow":
        severity = Severity.ERROR if stream.unlisted_fields == "reject" else Severity.WARNING
        yield on_record("unlistedFields", "the record has only the fields that the contract lists", severity)
    for setting, code, limit, side in (
        ("maxLateness", "late", stream.max_lateness, "before"),
        ("maxClockSkew", "future", stream.max_clock_skew, "after"),
    ):
        if limit is not None:
            meaning = f"{stream.event_time} is at most {format_duration(limit)} {side} the Kafka timestamp"
            yield replace(
                on_record(setting, meaning), name=f"{stream.event_time}.{code}", field=stream.event_time
            )
    for backfill in stream.backfills:
        meaning = f"{backfill}, are not late, and orderedBy and the guarantees pass over them"
        yield replace(
            on_record("backfills", meaning, None), name=f"backfill {backfill.id}", place=backfill.place
        )
    if stream.halt_above is not None:
        share = percent(stream.halt_above)
        meaning = f"the stream pauses once over {share} of a partition's last 1,000 records fail"
        yield Term(Where.ALERT, "haltAbove", meaning, stream.place_of("haltAbove"))
    if stream.schema_file:
        meaning = f"{stream.schema_file.name} agrees with the contract, and changes compatibly"
        yield Term(Where.CI, "schemaFile", meaning, stream.place_of("schemaFile"))
    for setting, text in (
        ("eventTime", stream.event_time),
        ("deletes", stream.deletes),
        ("history", stream.history),
    ):
        if text:
            yield Term(Where.CI, setting, f"a change is major: {text}", stream.place_of(setting))


def _of_contract(contract: Contract) -> Iterator[Term]:
    def term(where: Where, name: str, meaning: str, attribute: str) -> Term:
        return Term(where, name, meaning, contract.place_of(attribute))

    if contract.owner:
        contact = f", at {contract.contact}" if contract.contact else ""
        yield term(Where.ALERT, "owner", f"alerts go to {contract.owner}{contact}", "owner")
    if contract.retention:
        meaning = f"the topic keeps records for at least {format_duration(contract.retention)}"
        yield term(Where.ALERT, "retention", meaning, "retention")
    if contract.end_of_support:
        meaning = f"the contract is supported until {contract.end_of_support:%Y-%m-%d}"
        yield term(Where.ALERT, "endOfSupport", meaning, "end_of_support")
    if contract.version:
        yield term(Where.CI, "version", f"{contract.version} must rise to match each change", "version")
    policy = contract.change_policy
    if policy.deprecation_window is not None:
        meaning = f"a major change is announced {format_duration(policy.deprecation_window)} ahead"
        yield term(Where.CI, "deprecationWindow", meaning, "change_policy")
    if policy.compatibility:
        yield term(
            Where.CI, "compatibility", f"schema changes are held to {policy.compatibility}", "change_policy"
        )
    if policy.model_fields_set & {"budget_objective", "budget_window"}:
        meaning = (
            f"{percent(policy.budget_objective)} of records pass over {format_duration(policy.budget_window)}"
        )
        yield term(Where.ALERT, "errorBudget", meaning, "change_policy")
    for consumer in contract.consumers:
        reads = "any field" if consumer.reads is None else ", ".join(consumer.reads)
        yield Term(
            Where.CI, "consumer", f"{consumer.team} is named when a change touches {reads}", consumer.place
        )
