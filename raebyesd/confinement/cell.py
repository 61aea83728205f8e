"""What a mechanism makes of a policy: the way to start a command under it."""

from __future__ import annotations

import errno
import mmap
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Cell:
    mechanism: str = "none"
    network: str = "open"
    # The words that go before the command's own.
    prefix: tuple[str, ...] = ()
    # Runs in the child between fork and exec. The parent has threads, so it must take no lock.
    enter: Callable[[], None] | None = None
    # What the policy asks for and this mechanism cannot give.
    gaps: tuple[str, ...] = ()

    @property
    def statement(self) -> str:
        return "; ".join([f"{self.mechanism}, network {self.network}", *self.gaps])

    def followed_by(self, step: Callable[[], None]) -> Cell:
        def both() -> None:
            if self.enter:
                self.enter()
            step()

        return replace(self, enter=both)

    def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], **options: Any
    ) -> subprocess.Popen[bytes]:
        """Raises OSError, with nothing run, if the program is missing or the kernel refuses a step."""
        if self.prefix:
            _require(argv[0], cwd, env)
        with mmap.mmap(-1, mmap.PAGESIZE) as note:
            try:
                entry = self.enter and _telling(self.enter, note)
                return subprocess.Popen([*self.prefix, *argv], cwd=cwd, env=env, preexec_fn=entry, **options)
            except subprocess.SubprocessError as error:
                cause = note[:].rstrip(b"\0").decode(errors="replace")
                raise OSError(errno.EPERM, f"it could not be confined ({cause})") from error

    def works(self) -> bool:
        """Whether a command starts in it on this machine."""
        try:
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            return self.start(["/bin/sh", "-c", ":"], Path("/"), {}, **quiet).wait() == 0
        except OSError:
            return False


FREE = Cell()


def _telling(enter: Callable[[], None], note: mmap.mmap) -> Callable[[], None]:
    """Popen reports that the function raised, and not what."""

    def entry() -> None:
        try:
            enter()
        except Exception as error:
            note.write(str(error).encode(errors="replace")[: len(note)])
            raise

    return entry


def _require(program: str, cwd: Path, env: Mapping[str, str]) -> None:
    """Behind a prefix, a missing program would look like one that failed."""
    path = os.pathsep.join(str(cwd / each) for each in os.get_exec_path(env))
    if not shutil.which(cwd / program if "/" in program else program, path=path):
        code = errno.EACCES if "/" in program and (cwd / program).exists() else errno.ENOENT
        raise OSError(code, os.strerror(code))
