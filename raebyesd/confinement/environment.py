"""The variables that a confined check gets."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from raebyesd.workspace.temporary import temporary_of


def variables(root: Path, env: Mapping[str, str]) -> dict[str, str]:
    own = _temporary(root)
    # Chromium does not start without a folder for profiles, and the person's holds their cookies.
    profiles = {"CHROME_CONFIG_HOME": own["TMPDIR"]} if own else {}
    return own | profiles | _unsigned(env)


def _temporary(root: Path) -> dict[str, str]:
    folder = temporary_of(root)
    with suppress(OSError, ValueError):
        for each in (folder.parent, folder):
            # Root's suite may hand a folder in it to a database's user.
            each.mkdir(mode=0o711, exist_ok=True)
            if (found := each.lstat()).st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
                return {}
        return {"TMPDIR": str(folder)}
    return {}


def _unsigned(env: Mapping[str, str]) -> dict[str, str]:
    """With the keys hidden, a person who signs every commit would see each test that makes one fail."""
    home, count = Path(env.get("HOME", "/")), env.get("GIT_CONFIG_COUNT") or "0"
    files = (home / ".gitconfig", home / env.get("XDG_CONFIG_HOME", ".config") / "git/config")
    if not count.isdecimal() or not any(map(_signs, files)):
        return {}
    added = {"GIT_CONFIG_COUNT": str(int(count) + 2)}
    for number, key in enumerate(("commit.gpgsign", "tag.gpgsign"), int(count)):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": "false"}
    return added


def _signs(config: Path) -> bool:
    """An included file may say so too."""
    with suppress(OSError, ValueError):
        text = config.read_bytes().lower()
        return b"gpgsign" in text or b"[include" in text
    return False
