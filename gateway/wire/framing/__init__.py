"""The ways in which a record names its schema, by the value of a contract's `framing`."""

from gateway.wire.framing.apicurio import ApicurioFraming
from gateway.wire.framing.confluent import ConfluentFraming
from gateway.wire.framing.glue import GlueFraming
from gateway.wire.framing.none import NoFraming
from gateway.wire.framing.protocol import Framing, Headers, Side
from gateway.wire.framing.single_object import SingleObjectFraming

# Where two recognise a record, the later one counts.
FRAMINGS: dict[str, type[Framing]] = {
    "registry": ConfluentFraming,
    "none": NoFraming,
    "apicurio": ApicurioFraming,
    "glue": GlueFraming,
    "single-object": SingleObjectFraming,
}


def recognised(data: bytes, headers: Headers | None, side: Side = "value") -> tuple[str, str] | None:
    """Gives the framing that a record seems to have: its value of `framing`, and its name in words."""
    for name, framing in reversed(FRAMINGS.items()):
        if words := framing.recognise(data, headers, side):
            return name, words
    return None
