"""The terms that nothing checks. Those that are CEL are found by its own compiler."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gateway.authoring.bound_fields import bound_fields, find_bound_field
from gateway.authoring.references import references
from gateway.binding.declared_types import shape_for_rules
from gateway.binding.record import RecordBinding
from gateway.contract.checks import CheckKind
from gateway.contract.model import Contract, Unenforced
from gateway.errors import Place
from gateway.formats.source import Format
from gateway.validation import unenforceable

_Gap = tuple[str, str, Place]


def unenforced_terms(contract: Contract, bindings: Sequence[RecordBinding]) -> Iterator[Unenforced]:
    yield from contract.unenforced
    if contract.retention and not contract.servers:
        reason = "the contract has no Kafka server, so it is not taken to be the topic's"
        yield Unenforced(
            term="the service level retention", reason=reason, place=contract.place_of("retention")
        )
    for binding in bindings:
        for term, reason, place in (*_of_fields(binding), *_of_settings(binding)):
            yield Unenforced(term=term, reason=reason, place=place, stream=binding.stream.name)


def _of_fields(binding: RecordBinding) -> Iterator[_Gap]:
    for field, bound, parent in bound_fields(binding.root):
        member = bound.expected_member
        if bound is parent.keys and shape_for_rules(field, bound.shape) is not bound.shape:
            yield f"the type of the keys of {bound.path}", f"they are written as {bound.shape}", field.place
        for check in field.checks:
            reason = unenforceable(check, bound.shape)
            if check.kind is CheckKind.REQUIRED and member and not member.tracks_presence:
                reason = "Protobuf reads it the same when unset as when zero or empty; " + (
                    "use minItems or minProperties"
                    if bound.shape.items
                    else "make it `optional` in the schema"
                )
            if reason:
                yield f"{check.kind} on {bound.path}", reason, check.place
        if field.derivation and not field.name:
            reason = "it stands on an element, and only a named field's is checked"
            yield f"the derivation of {bound.path}", reason, field.derivation_place or field.place


def _of_settings(binding: RecordBinding) -> Iterator[_Gap]:
    stream = binding.stream
    for use in references(stream):
        bound = find_bound_field(binding.root, use.path, through_collections=True)
        if bound and bound.encrypted and use.reads_value:
            yield use.user, f"{use.path} is encrypted", use.place
    for key in stream.unique_keys:
        if key not in stream.enforced_keys:
            reason = "in this stream a repeated key is an update; a duplicateValues rule would reject it"
            yield f"the uniqueness of {' and '.join(key.fields)}", reason, key.place
    if stream.message_type and stream.format is Format.JSON:
        yield "messageType", "it applies to Protobuf and Avro only", stream.place_of("messageType")
    for setting in ("apicurioId", "apicurioIdBytes", "avroEncoding"):
        if setting in stream.setting_places and stream.framing != "apicurio":
            yield setting, "it applies to `framing: apicurio` only", stream.place_of(setting)
    if stream.registry_rules != "ignore" and stream.framing != "registry" and not stream.key_subjects:
        yield "registryRules", "only Confluent's registry has rule sets", stream.place_of("registryRules")
    if stream.subjects and not stream.uses_registry:
        yield "subjects", "with `framing: none` a record names no schema", stream.place_of("subjects")
