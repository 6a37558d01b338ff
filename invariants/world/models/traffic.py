"""Whether requests are in flight, for a caller that waits for background work to end."""

import threading
import time


class Traffic:
    """A request is in flight while its handler is inside `with traffic`."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._in_flight = 0
        self._last_end = 0.0

    def __enter__(self) -> None:
        with self._changed:
            self._in_flight += 1

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            self._in_flight -= 1
            self._last_end = time.monotonic()
            self._changed.notify_all()

    def wait_quiet(self, quiet: float, limit: float) -> bool:
        called = time.monotonic()
        deadline = called + limit
        with self._changed:
            while True:
                now = time.monotonic()
                quiet_at = float("inf") if self._in_flight else max(called, self._last_end) + quiet
                if quiet_at <= now:
                    return True
                if deadline <= now:
                    return False
                self._changed.wait(min(quiet_at, deadline) - now)
