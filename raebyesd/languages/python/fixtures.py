"""Where pytest finds a fixture, and what runs before every test of a module."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from raebyesd.languages.python.evaluation import SELF
from raebyesd.languages.python.modules import Chunk, module_at
from raebyesd.languages.python.suites import Suite
from raebyesd.languages.python.syntax import decorators, last_name
from raebyesd.languages.python.world import World
from raebyesd.languages.terms import FALSE, NOTHING, Term
from raebyesd.languages.trace import Frame, Routine
from raebyesd.languages.values import split_arguments
from raebyesd.paths import folders_up
from raebyesd.trees import Tree

_PASSIVE = re.compile(r"""\s*(?:(?:import|from)\b|[\w, ]+(?::[^=\n]+)?=|[rRuU]?["']|if __name__|pass\b)""")


def acts(chunk: Chunk) -> bool:
    """Whether a statement outside any function may do more than bind a name."""
    return not chunk.kind and (not _PASSIVE.match(chunk.text) or "importorskip" in chunk.words)


def conftests_above(path: str, tree: Tree) -> list[str]:
    paths = (posixpath.join(folder, "conftest.py") for folder in folders_up(path))
    return [each for each in paths if each in tree]


def fixture_options(definition: Term) -> dict[str, Term] | None:
    """None for a function that is no fixture."""
    for mark in decorators(definition):
        if last_name(mark).endswith("fixture"):
            return split_arguments(mark.args[1:])[1] if mark.op == "call" else {}
    return None


def requested(routine: Routine) -> list[str]:
    parameters = routine.definition.args[1].args[1 if routine.receiver else 0 :]
    return [each.text for each in parameters if each.op in ("param", "named") and each.args[0] == NOTHING]


class Fixtures:
    """Those that the tests of one module or class can see."""

    def __init__(self, world: World, path: str, suite: Suite | None) -> None:
        self._world = world
        self._suite = suite
        self._paths = [path, *conftests_above(path, world.tree)]
        self._found: dict[str, list[Routine]] = {}
        self._aliases: dict[str, str] = {}
        self.automatic: list[str] = []
        for chunk in self._unusual():
            options = fixture_options(chunk.block.args[0]) or {}
            self._aliases[options.get("name", NOTHING).text] = chunk.name
            if options.get("autouse", FALSE) != FALSE:
                self.automatic.insert(0, chunk.name)

    def _unusual(self) -> Iterator[Chunk]:
        chunks = [member for _, member in self._suite.members()] if self._suite else []
        chunks += (chunk for path in self._paths for chunk in module_at(self._world.tree, path).chunks)
        for chunk in chunks:
            head = chunk.text.partition("def ")[0] if chunk.kind == "def" else ""
            if "fixture" in head and ("autouse" in head or "name" in head) and not chunk.broken:
                yield chunk

    def named(self, name: str) -> list[Routine]:
        """Nearest first: a fixture may ask for the one that it overrides."""
        if name not in self._found:
            found = self._definitions(self._aliases.get(name, name))
            self._found[name] = [each for each in found if fixture_options(each.definition) is not None]
        return self._found[name]

    def _definitions(self, name: str) -> Iterator[Routine]:
        if self._suite and (member := self._suite.find(name)) and member[2].op == "def":
            home, chunk, definition = member
            yield Routine(definition, Frame(home.path, chunk.line, suite=home), SELF)
        for path in self._paths:
            value = self._world.defined(path, name)
            if value and value in self._world.routines:
                yield self._world.routines[value]
