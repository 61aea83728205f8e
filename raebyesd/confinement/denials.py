"""Reads a failure for signs that confinement caused it, and names the key of the conf that would allow it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from raebyesd.confinement.policy import Policy

_TABLE = "[confinement] in .raebyes/raebyes.conf"
_LONGEST = 20_000  # characters of one failure that are read

_REFUSED = re.compile(
    r"permission ?denied|read-?only ?(file ?system|database)|not permitted|resource busy"
    r"|EACCES|EROFS|EPERM|EBUSY",
    re.IGNORECASE,
)
_ABSENT = re.compile(r"no such file|ENOENT|not found|does not exist", re.IGNORECASE)
_PATH = re.compile(r"""(['"`‘])([/.][^'"`’\n]{1,400})['"`’]|(?<![\w.:/-])((?:/|\.\w)[^\s:'"`,()]{1,400})""")  # noqa: RUF001
_OFFLINE = re.compile(
    r"network is unreachable|connection refused|name resolution|name or service not known"
    r"|could not resolve|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED",
    re.IGNORECASE,
)
_LOGIN = re.compile(
    r"\(publickey|locate credentials|credentials were not found|gpg failed|host key verif", re.I
)
_PRIVILEGE = re.compile(
    r"no new privileges|snap-confine|newuidmap|(mount|unshare|bwrap|sandbox).*not permitted"
)


def certain(text: str, policy: Policy, cwd: Path, root: Path) -> str:
    """For a path that the policy keeps from the command, and that this user could otherwise use."""
    for path, refused in _named(text[-_LONGEST:], cwd):
        access = policy.access(path)
        if access == "hidden" and os.access(path, os.R_OK):
            place = _quoted(path, root)
            return f"Checks may not read {path}. To allow it, add {place} to `read` under {_TABLE}."
        if access == "read" and refused and _is_writable(path):
            place = _quoted(path if path.exists() or not path.suffix else path.parent, root)
            return f"Checks may not write {path}. To allow it, add {place} to `write` under {_TABLE}."
    return ""


def possible(text: str, policy: Policy) -> str:
    text = text[-_LONGEST:]
    if policy.network == "closed" and (_OFFLINE.search(text) or re.search("connect.*denied", text)):
        return f'Checks have no network. To allow it, set `network = "open"` under {_TABLE}.'
    if _LOGIN.search(text):
        return f"Checks cannot see ~/.ssh, ~/.aws and the like. `read` under {_TABLE} shows them one."
    if _PRIVILEGE.search(text):
        return f'Checks cannot mount or gain privileges, unless `mechanism = "none"` stands under {_TABLE}.'
    if _REFUSED.search(text) or "unable to open database file" in text:
        return f"Checks are confined, which may be the cause. `write` under {_TABLE} opens more folders."
    return ""


def too_much(what: str, key: str) -> str:
    return f"It was ended for {what}. To allow that, raise `{key}` under {_TABLE}."


def _named(text: str, cwd: Path) -> Iterator[tuple[Path, bool]]:
    """The last path on each line that tells of an error. An earlier one names who tells."""
    # Cargo puts the path and the error in different paragraphs.
    for line in re.sub(r"\s*\nCaused by:\s*", ": ", text).splitlines():
        refused = bool(_REFUSED.search(line))
        if (refused or _ABSENT.search(line)) and "\0" not in line and (found := _PATH.findall(line)):
            _, quoted, bare = found[-1]
            yield Path(os.path.realpath(cwd / (quoted or bare))), refused


def _is_writable(path: Path) -> bool:
    """A program that could not be run is no denial of ours."""
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
    return os.access(nearest, os.W_OK) and not (nearest.is_file() and os.access(nearest, os.X_OK))


def _quoted(path: Path, root: Path) -> str:
    """The conf is committed, so the name should hold in another clone."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    name = "~" / path.relative_to(home) if path.is_relative_to(home) else path
    name = path.relative_to(root) if path.is_relative_to(root) else name
    return json.dumps(str(name), ensure_ascii=False)
