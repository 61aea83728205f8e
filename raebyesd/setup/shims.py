"""Stand-ins for the checks' runners, for a harness that has no hooks to put on its PATH."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from raebyesd.checks.interpreters import project_venv
from raebyesd.checks.model import Check
from raebyesd.checks.runners.python.launchers import MANAGERS
from raebyesd.setup.draft import Draft, File
from raebyesd.trees import EXECUTABLE, FILE

FOLDER = ".raebyes/shims/"

_SIGNATURE = b"Written by `raebyes init`"
_IGNORE_ALL = b"# %b, for commits that lack .raebyes/.gitignore.\n*\n" % _SIGNATURE
_PYTHONS = ("python", "python3")
_SCRIPTS = [f"{tool} {words}" for tool in ("npm", "pnpm", "yarn") for words in ("test", "t", "run test")]
# How a run of each begins. This only spares other commands a question to the daemon, which decides.
_SPELLINGS = {
    "pytest": ["pytest", *(f"{python} -m pytest" for python in _PYTHONS)],
    "unittest": [f"{python} -m unittest" for python in _PYTHONS],
    "go": ["go test"],
    "cargo": ["cargo test"],
    "node": ["node --test", *_SCRIPTS],
    **{
        name: [*(f"{launcher} {name}" for launcher in ("", "npx", "pnpm", "pnpm exec", "yarn")), *_SCRIPTS]
        for name in ("vitest", "jest", "mocha")
    },
}
# A program that is named by its path is not looked up on PATH.
_SHIMMABLE = re.compile(r"(?!raebyes)\w[\w.+-]*")


def add(draft: Draft, checks: Iterable[Check]) -> None:
    if draft.follow(FOLDER) != FOLDER.rstrip("/"):
        draft.notes.append(f"{FOLDER} is behind a link, so no shims were written.")
        return
    patterns: dict[str, set[str]] = defaultdict(set)
    for check in checks:
        for program, *words in _beginnings(check):
            if _SHIMMABLE.fullmatch(program) and _exists(program, draft.root / check.folder):
                patterns[program].add(shlex.quote(" ".join(["", *words, ""])) + "*")
    remove(draft)
    template = Path(__file__).with_name("shim.sh").read_text()
    for program, found in sorted(patterns.items()):
        script = template.replace("@PROGRAM@", program).replace("@PATTERNS@", " | ".join(sorted(found)))
        draft.put(FOLDER + program, File(EXECUTABLE, script.encode()))
    if patterns:
        draft.put(FOLDER + ".gitignore", File(FILE, _IGNORE_ALL))


def remove(draft: Draft) -> None:
    folder = draft.root / FOLDER
    for location in sorted(folder.iterdir()) if folder.is_dir() and folder.resolve() == folder else ():
        file = None if location.is_dir() else draft.look(FOLDER + location.name)
        if file and _SIGNATURE in file.content:
            draft.put(FOLDER + location.name, None)


def _beginnings(check: Check) -> Iterator[list[str]]:
    own = [shlex.split(command) for command in (check.command, *check.aliases)]
    spellings = [each.split() for each in _SPELLINGS.get(check.runner, ())]
    yield from own
    yield from spellings
    if (manager := own[0][0]) in MANAGERS:
        yield from ([manager, "run", *words] for words in spellings)


def _exists(program: str, home: Path) -> bool:
    """A shim for a program that is not there would fool a script that looks for it."""
    folders = [each for each in os.get_exec_path() if not f"{each.rstrip('/')}/".endswith(FOLDER)]
    if venv := project_venv(home):
        folders.append(str(home / venv / "bin"))
    return bool(shutil.which(program, path=os.pathsep.join(folders)))
