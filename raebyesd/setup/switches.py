"""Settings, the project's or the person's own, under which a client runs no hook."""

from __future__ import annotations

import os
from collections.abc import Iterator

from raebyes_adapters import ADAPTERS
from raebyesd.setup.draft import Draft
from raebyesd.setup.exam import Exam

# Each of these moves a client's folder out of the home folder.
_MOVED = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME", ".copilot": "COPILOT_HOME"}


def examine(files: Draft, client: str, *, at_home: bool = True) -> Iterator[Exam]:
    adapter = ADAPTERS[client]
    for path in (*adapter.files, *map(in_home, adapter.home_settings if at_home else ())):
        for switch in adapter.off_switches(files.read(path)):
            yield Exam(client, f"{path} switches the hooks off.", f"Take {switch} out of it.")


def in_home(path: str) -> str:
    folder, _, rest = path.partition("/")
    return os.path.join(os.environ.get(_MOVED.get(folder, "")) or os.path.expanduser(f"~/{folder}"), rest)
