"""Linux's limits on watching files. Past them the vault and the early denials are late."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from raebyesd.setup.exam import Exam
from raebyesd.workspace import git
from raebyesd.workspace.ignore import folders_above

SPARE_INSTANCES = 8

_LIMITS = Path("/proc/sys/fs/inotify")


def examine(root: Path) -> Iterator[Exam]:
    if not _LIMITS.is_dir():
        return
    files = git.records(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    needs = {"instances": SPARE_INSTANCES, "watches": len(folders_above(files)) + 1}
    for kind, used in _in_use().items():
        yield room(kind, int((_LIMITS / f"max_user_{kind}").read_text()), used, needs[kind])


def room(kind: str, limit: int, used: int, needed: int) -> Exam:
    subject, found = f"inotify {kind}", f"{used} of {limit} are in use."
    if used + needed <= limit:
        return Exam(subject, found)
    setting = f"fs.inotify.max_user_{kind}={2 * (used + needed)}"
    fix = f"Run `sudo sysctl {setting}`, and keep that line in /etc/sysctl.d/."
    return Exam(subject, f"{found} This project may need {needed} more.", fix)


def _in_use() -> dict[str, int]:
    counts = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir() if process.stat().st_uid == os.getuid() else ():
                with suppress(OSError):
                    if os.readlink(descriptor) == "anon_inode:inotify":
                        counts.append((process / "fdinfo" / descriptor.name).read_text().count("inotify wd:"))
    return {"instances": len(counts), "watches": sum(counts)}
