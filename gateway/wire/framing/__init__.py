"""The ways in which a record names its schema, by the value of a contract's `framing`."""

from gateway.wire.framing.confluent import ConfluentFraming
from gateway.wire.framing.none import NoFraming
from gateway.wire.framing.protocol import Framing

FRAMINGS: dict[str, type[Framing]] = {
    "registry": ConfluentFraming,
    "none": NoFraming,
}
