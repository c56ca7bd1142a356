"""Time limits that users set."""

import math
import time
from numbers import Real

from metasearch.support.errors import MetasearchError


def check_timeout(seconds: float | None, name: str = "The timeout") -> None:
    if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
        raise MetasearchError(f"{name} must be above 0 seconds, not {seconds!r}.")


def deadline_after(timeout: float | None) -> float:
    """Return the `time.monotonic` at which the timeout ends. Without one, that is never."""
    check_timeout(timeout)
    return math.inf if timeout is None else time.monotonic() + timeout
