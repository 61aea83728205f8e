"""The line from a piece of long work back to whoever waits for it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from raebyes.link import RaebyesError
from raebyesd.checks.model import Check


class Cancelled(RaebyesError):
    def __init__(self) -> None:
        super().__init__("Interrupted before there was a verdict.")


@dataclass(frozen=True)
class Job:
    progress: Callable[[str], None] = lambda _: None
    output: Callable[[bytes], None] | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    caller: int = 0  # the id of the process that asked, as the kernel tells it
    confined: bool = False  # that process is under `raebyes guard`, or a check's
    # Is entered for each run of a check, once that has its lock.
    timer: Callable[[Check], AbstractContextManager[object]] = lambda _: nullcontext()
