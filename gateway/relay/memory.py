"""Sets the collector and the allocator for a process that makes and frees one batch after another."""

from __future__ import annotations

import gc

_KEPT_BYTES = 30 * 1024 * 1024


def tune_memory(*, keep_freed: bool) -> None:
    """With `keep_freed`, a batch's memory serves the next one. That suits a few streams, not hundreds."""
    # A batch makes thousands of tuples and frees them itself. Collecting among them finds nothing.
    gc.freeze()
    gc.set_threshold(100_000)
    if keep_freed:
        # Once glibc has freed a block, it keeps up to twice that size for reuse: see mallopt(3). Otherwise
        # each batch of wide records faults all its pages in again. This block's pages are never touched.
        bytes(_KEPT_BYTES)
