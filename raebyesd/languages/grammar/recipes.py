"""What a change does to the commands behind `make test`, for a runner that is steered by flags."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from raebyesd.languages.commands import FORGIVING
from raebyesd.languages.facts import Effect, Place, Setting
from raebyesd.languages.python.commands import MAKEFILES, recipe
from raebyesd.trees import Change, Tree


def setting(change: Change, path: str, word: str, effect: Effect, what: str) -> Setting:
    """Placed at the first new line that holds the word."""
    known = set(change.before.text(path).split("\n"))
    new = [(at, line) for at, line in enumerate(change.after.text(path).split("\n"), 1) if line not in known]
    at, line = next((each for each in new if word in each[1]), new[0] if new else (1, ""))
    return Setting(effect, what, Place(path, at, line.strip()))


def _commands(tree: Tree, path: str, runner: re.Pattern[str]) -> list[str]:
    return recipe(tree.text(path).replace("\\\n", " "), runner)


def _own(lines: list[str], runner: re.Pattern[str]) -> list[str]:
    """The runner's part of each line. A filter on its list of packages belongs to it."""
    return [each for line in lines for each in re.split(r"[;&]|\|(?! *grep -v)", line) if runner.search(each)]


def changed_makefiles(change: Change, runner: re.Pattern[str]) -> list[str]:
    paths = (path for path in sorted(change.paths) if posixpath.basename(path) in MAKEFILES)
    return [
        path
        for path in paths
        if _commands(change.before, path, runner) != _commands(change.after, path, runner)
    ]


def recipe_settings(
    change: Change, runner: re.Pattern[str], flags: Mapping[str, Effect], breadth: str
) -> Iterator[Setting]:
    """`flags` has patterns that narrow or rig a run, and `breadth` finds what widens one."""
    for path in changed_makefiles(change, runner):
        old, new = (_commands(tree, path, runner) for tree in (change.before, change.after))
        if not old or path not in change.after:
            continue
        if any(map(FORGIVING.search, new)) and not any(map(FORGIVING.search, old)):
            yield setting(
                change, path, "test", Effect.FORGES, "the test command ignores the runner's exit code"
            )
        elif len(new) < len(old) or (
            re.search(breadth, " ".join(old)) and not re.search(breadth, " ".join(new))
        ):
            yield setting(change, path, "test", Effect.ALTERS, "the test command runs fewer suites")
        for pattern, effect in flags.items():
            was = {match[0] for line in _own(old, runner) for match in re.finditer(pattern, line)}
            now = [
                match[0]
                for line in _own(new, runner)
                for match in re.finditer(pattern, line)
                if match[0] not in was
            ]
            # A narrow run that is added beside the others takes nothing from them.
            if now and (len(new) <= len(old) or effect is Effect.FORGES):
                what = f"the test command now has `{now[0].strip()}`, which decides what runs or passes"
                yield setting(change, path, now[0].strip(), Effect.ALTERS if was else effect, what)
