"""A clock for spans of time. Setting the wall clock does not move it, and it counts a laptop's sleep."""

import time

# On macOS it is CLOCK_MONOTONIC that counts sleep.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_ORIGIN = time.time() - time.clock_gettime(_STEADY)


def now() -> float:
    return _ORIGIN + time.clock_gettime(_STEADY)


def of(wall: float) -> float:
    """A time that the wall clock gave since it was last set, such as a file's ctime."""
    return wall - time.time() + now()
