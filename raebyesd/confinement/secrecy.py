"""Keeps the daemon's key in the daemon."""

from __future__ import annotations

import mmap
import resource
import sys
from contextlib import suppress

from raebyesd.confinement import linux

_WIPE_ON_FORK = 18


def seal_process() -> None:
    """No core dump, and on Linux no debugger. What the process starts is as usual there."""
    if sys.platform == "linux":
        linux.set_dumpable(False)
    else:
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def random_page() -> mmap.mmap:
    """Random bytes that no other memory has held. On Linux, a fork gets zeros and a core dump nothing."""
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
    if sys.platform == "linux":
        for advice in (mmap.MADV_DONTDUMP, _WIPE_ON_FORK):
            with suppress(OSError):  # an emulated kernel may know neither
                page.madvise(advice)
    with open("/dev/urandom", "rb", 0) as source:
        source.readinto(page)
    return page
