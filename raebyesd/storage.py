"""What the files that RAEBYES keeps have in common."""

from __future__ import annotations

import fcntl
import os
import secrets
from pathlib import Path
from typing import IO

from raebyes.link import RaebyesError


class NewerVersion(RaebyesError):
    def __init__(self, where: object) -> None:
        super().__init__(f"{where} was written by a newer RAEBYES. Upgrade this one.")


def write_whole(file: Path, content: bytes, mode: int = 0o666) -> None:
    """A reader finds the old bytes or the new. A link in the file's place is replaced, and not followed."""
    part = file.with_name(f"{secrets.token_hex(8)}.part")
    try:
        with open(os.open(part, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            stream.write(content)
        part.replace(file)
    finally:
        part.unlink(missing_ok=True)


def took_lock(file: IO[bytes] | int) -> bool:
    """Without waiting. The kernel drops the lock with its holder."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
