"""What `uninstall` cannot tell from the files themselves. A teammate's clone does without."""

from __future__ import annotations

from pathlib import Path

import msgspec

from raebyesd.storage import NewerVersion
from raebyesd.workspace import git

VERSION = 1


class Record(msgspec.Struct, kw_only=True):
    version: int = VERSION
    # The conf as `init` found it, and as it left it.
    conf_before: bytes | None = None
    conf_after: bytes | None = None
    # Those that were there, and empty, when `init` wrote in them.
    folders: set[str] = set()


def location(root: Path) -> Path:
    return git.git_path(root, "raebyes-init")


def load(file: Path) -> Record:
    try:
        record = msgspec.json.decode(file.read_bytes(), type=Record)
    except (FileNotFoundError, msgspec.DecodeError):
        return Record()
    if record.version != VERSION:
        raise NewerVersion(file)
    return record
