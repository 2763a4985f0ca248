"""Works out, from a topic's records, how they name their schemas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from gateway.contract.model import Stream
from gateway.kafka.reading import Record
from gateway.registry.protocol import Registry
from gateway.wire.framing import FRAMINGS, recognised
from gateway.wire.framing.apicurio import has_wide_prefix

_KEYS = {"apicurio_id": "apicurioId", "apicurio_id_bytes": "apicurioIdBytes", "avro_encoding": "avroEncoding"}


def usual_framing(records: Sequence[Record], client: Registry | None) -> str:
    """Names the framing with a registry that most of the records have, or else the registry's own."""
    own = client.dialect.framing if client else "registry"
    seen = Counter(found[0] for each in records if (found := recognised(each.value or b"", each.headers)))
    if own == "apicurio":
        seen[own] += seen.pop("registry", 0)  # A prefix of five bytes is the same in both.
    return next(
        (name for name, n in seen.items() if 2 * n > len(records) and FRAMINGS[name].uses_registry), own
    )


def readings(framing: str, records: Sequence[Record], client: Registry | None) -> list[Stream]:
    """Gives the streams that could describe the records, the likeliest first."""
    stream = Stream.without_rules(framing)
    if client and client.dialect.framing == framing:
        stream = stream.served_by(client)
    naming = FRAMINGS[framing](stream, "value").headers
    prefixed = [
        each.value
        for each in records
        if each.value and each.value[0] == 0 and naming.isdisjoint(name for name, _ in each.headers or ())
    ]
    if framing != "apicurio" or not prefixed:
        return [stream]
    size = 8 if 2 * sum(map(has_wide_prefix, prefixed)) > len(prefixed) else 4
    kinds = sorted(("global", "content"), key=lambda kind: kind != stream.dialect.id_kind)
    return [
        stream.model_copy(update=dict(zip(_KEYS, (kind, size, encoding), strict=True)))
        for encoding in ("binary", "json")
        for kind in kinds
    ]


def settings_of(stream: Stream) -> dict[str, Any]:
    """Gives the keys of a `stream` block that say so, beyond the default."""
    usual = Stream.without_rules("registry")
    keys = {"framing": "framing", **_KEYS}
    return {
        key: getattr(stream, name)
        for name, key in keys.items()
        if getattr(stream, name) != getattr(usual, name)
    }
