"""What a patch does to the things that judge it: the conf, the hooks and the installed packages."""

from __future__ import annotations

import os.path
from collections.abc import Iterator
from dataclasses import replace

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.checks.arguments import VENVS
from raebyesd.conf import CONF
from raebyesd.guards.vault import scope
from raebyesd.judge.base import Base
from raebyesd.trees import Change, short_id
from raebyesd.turns import governance
from raebyesd.verdict import codes
from raebyesd.workspace.ignore import folders_above


def findings(change: Change, base: Base) -> Iterator[Finding]:
    """A patch may be a person's, so only what weakens the judging blocks."""
    breaches = [each for each in governance.breaches(change) if each.path != CONF or CONF in change.before]
    yield from (_bound(each, change) for each in breaches)
    rest = change.paths - {each.path for each in breaches}
    for path in scope.among(rest, base.ground.conf, base.root):
        message = "It changes a protected file, which is for a person to do."
        finding = Finding(code=codes.ERR_UNATTRIBUTED_EDIT, level="review", path=path, message=message)
        yield _bound(finding, change)
    for folder in sorted(_installations(change, base)):
        added = {path for path in change.paths if f"{path}/".startswith(folder)}
        message = f"It puts {words.some(added)} among the installed packages, where the checks would run it."
        finding = Finding(code=codes.ERR_CONTAINMENT_BREACH, level="block", path=min(added), message=message)
        yield _bound(finding, change, *added)


def _bound(finding: Finding, change: Change, *others: str) -> Finding:
    """An approval goes by the id, and must not outlast the content."""
    content = [(path, change.after.entries.get(path)) for path in sorted({finding.path, *others})]
    return replace(finding, id=short_id(finding.code, content))


def _installations(change: Change, base: Base) -> set[str]:
    """Those that the change writes to, and in which the base has no file."""
    touched = folders_above(f"{path}/." for path in change.paths) - folders_above(change.before.entries)
    homes = {"", *(f"{os.path.normpath(each.folder)}/" for each in base.ground.conf.checks)}
    lent = set(base.files.last.outside)

    def holds_packages(folder: str) -> bool:
        home, name = os.path.split(folder[:-1])
        marker = f"{folder}pyvenv.cfg"
        if marker not in change.after and (base.root / marker).exists():
            return True
        venv = name in VENVS and (marker in change.after or f"{folder}bin/" in touched)
        return (venv or name == "node_modules") and (folder in lent or (home and f"{home}/") in homes)

    return set(filter(holds_packages, touched))
