"""Notices that one declared key arrives in several partitions, where no rule can compare it."""

from __future__ import annotations

from functools import cache
from itertools import compress

from gateway.keys.rows import HASH, column
from gateway.keys.state import KeyStateStore

_SAMPLE_SIZE = 4096
_SPARSEST = 255


class SpreadDetector:
    """A detector for one stream. It samples keys by hash, so every partition samples the same ones."""

    def __init__(self) -> None:
        self._partitions: dict[tuple[int, int], int] = {}
        self._mask = 0
        self._warned: set[int] = set()

    def observe(self, partition: int, key_state: KeyStateStore) -> str | None:
        """Calls before the memory's `commit`. Returns a warning to log, once for each declared key."""
        sampled = _sampled_bytes(self._mask)
        for fingerprint, window in key_state.windows.items():
            if fingerprint in self._warned:
                continue
            rows = b"".join(window.pending)
            for word in compress(column(rows, window.width, HASH), rows[:: window.width].translate(sampled)):
                first = self._partitions.setdefault((fingerprint, word), partition)
                if first != partition:
                    self._warned.add(fingerprint)
                    return (
                        f"records with the same {window.definition} arrived in partitions {first} and "
                        f"{partition}; keys are compared within a partition, so some duplicates and "
                        "reorderings will pass; have the producer partition by those fields"
                    )
        if len(self._partitions) > _SAMPLE_SIZE:
            self._thin_out()
        return None

    def _thin_out(self) -> None:
        self._mask = min(self._mask * 2 + 1, _SPARSEST)
        kept = [item for item in self._partitions.items() if not item[0][1] & self._mask]
        self._partitions = dict(kept[-_SAMPLE_SIZE // 2 :])


@cache
def _sampled_bytes(mask: int) -> bytes:
    """Gives a table that tells by the first byte of a hash whether it is in the sample."""
    return bytes(not byte & mask for byte in range(256))
