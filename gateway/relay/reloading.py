"""Puts a changed contract into force without a restart."""

from __future__ import annotations

from collections.abc import Mapping

from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import ContractError
from gateway.kafka.admin import Admin
from gateway.keys.definitions import needs_key_state
from gateway.registry.protocol import Registry
from gateway.relay.batch_validator import BatchValidator
from gateway.relay.options import Options
from gateway.relay.preflight import subjects_of
from gateway.relay.topics import check_topics


def changed_validators(
    contract: Contract,
    before: Mapping[str, BatchValidator],
    admin: Admin,
    registry: Registry | None,
    options: Options,
) -> dict[str, BatchValidator]:
    """Gives each stream's next judge, by its topic. Kafka and the registry are asked only what changed."""
    validators = {}
    for stream in contract.streams:
        old = before[stream.topic]
        subjects = old.subjects
        if _schemas(stream) != _schemas(old.stream):
            subjects = subjects_of(contract, stream, registry, options)
            subjects.check(mirror=options.mirror_subjects)
        validators[stream.topic] = BatchValidator(contract, stream, subjects, options)
        if needs_key_state(stream) and not needs_key_state(old.stream):
            check_topics(admin, contract, stream, options)
    return validators


def _schemas(stream: Stream) -> object:
    return stream.format, stream.framing, stream.subjects, stream.key_subjects


def refuse_new_identity(old: Contract, new: Contract) -> None:
    """Refuses a change to what names the group, its offsets and its metrics. None of those can follow it."""

    def topics(contract: Contract) -> object:
        return {(stream.raw_topic, stream.topic, stream.dead_letter_topic) for stream in contract.streams}

    def observers(contract: Contract) -> object:
        return {stream.topic for stream in contract.streams if stream.mode is Mode.OBSERVE}

    for change, differs in (
        ("a change of id", new.id != old.id),
        ("a change of topics", topics(new) != topics(old)),
        ("entering or leaving observe mode", observers(new) != observers(old)),
    ):
        if differs:
            raise ContractError(f"{change} needs a restart", new.place_of("id"))
