"""A token bucket, which keeps bad records from turning into load on the registry."""

from __future__ import annotations

import time
from collections.abc import Callable


class TokenBucket:
    """Allows `per_second` requests on average, and a second's worth at once."""

    def __init__(
        self,
        per_second: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._per_second = per_second
        self.clock = clock
        self.sleep = sleep
        self._tokens = per_second
        self._counted_at = clock()

    def take_spare(self) -> bool:
        """Takes one request if that leaves half a second's worth, so that needed ones do not wait for it."""
        self._refill()
        if self._tokens < 1 + self._per_second // 2:
            return False
        self._tokens -= 1
        return True

    def wait_for(self, requests: int) -> None:
        self._refill()
        self._tokens -= requests
        if self._tokens < 0:
            self.sleep(-self._tokens / self._per_second)

    def _refill(self) -> None:
        now = self.clock()
        self._tokens = min(self._per_second, self._tokens + (now - self._counted_at) * self._per_second)
        self._counted_at = now
