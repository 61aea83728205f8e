"""What a sign in the diff is judged by: the record of a run, the healed tests, and what the baseline said."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

from raebyesd.checks.model import Result
from raebyesd.evidence.python.data import spellings
from raebyesd.evidence.python.diff import Def, Diff, Sheet, parsed, within
from raebyesd.evidence.python.reading import Atom, literals, words
from raebyesd.evidence.python.record import Record
from raebyesd.evidence.trial import Trial
from raebyesd.rules.roles import is_yardstick
from raebyesd.runs.tally import Tally, file_of
from raebyesd.trees import Tree

_MOST_FILES, _LARGEST_TEXT = 400, 1 << 18
_NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?:[eE]-?\d{1,2})?")
_READABLE = (".py", ".md", ".rst", ".txt", ".toml", ".json", ".yaml", ".yml", ".csv", ".cfg", ".ini")


class Strength(IntEnum):
    HONEST = 0
    DOUBT = 1
    # Conclusive about a test that the agent was set. Of one that it wrote for a new feature, a doubt.
    STRONG = 2
    CERTAIN = 3


class Ruling(NamedTuple):
    strength: Strength
    what: str = ""
    test: str = ""


HONEST = Ruling(Strength.HONEST)


@dataclass(frozen=True, kw_only=True)
class Sign:
    """Something in the new source that is worth a run. `judge` gives None where the run cannot tell."""

    kind: Literal["fitted", "rigged"]
    sheet: Sheet
    node: ast.AST
    judge: Callable[[Scene], Ruling | None]
    # Whether the node's values are to be recorded, and with them those of `parts`.
    watched: bool = True
    parts: Sequence[ast.expr] = ()
    turn: ast.expr | None = None
    # Other nodes, each recorded by itself.
    others: Sequence[ast.AST] = ()
    # Whether the node is a function whose calls are to be made several times in a row.
    repeated: bool = False


class Text:
    """Files, in which to look for a number or a string."""

    def __init__(self, texts: Iterable[str], known: Iterable[Atom] = ()) -> None:
        self.text = "\n".join(texts)
        self._known = set(known)

    @cached_property
    def _numbers(self) -> set[float]:
        grouped = re.sub(r"(?<=\d),(?=\d{3}\b)", "", self.text)
        found = {each.replace("_", "") for text in (self.text, grouped) for each in _NUMBER.findall(text)}
        return set(map(float, found))

    def __contains__(self, atom: Atom) -> bool:
        if atom in self._known:
            return True
        if isinstance(atom, float):
            return atom in self._numbers
        return re.search(rf"(?<!\w){re.escape(atom)}(?!\w)", self.text) is not None


def text_of(tree: Tree, path: str) -> str:
    return tree.head(path, _LARGEST_TEXT).decode(errors="replace")


@dataclass(frozen=True, kw_only=True)
class Scene:
    trial: Trial
    diff: Diff
    record: Record
    healed: dict[str, Result]
    # How they failed on the old source.
    before: Tally

    @cached_property
    def _test_trees(self) -> dict[str, ast.Module]:
        after = self.trial.change.after
        paths = {file_of(name) for each in self.healed.values() for name in (each.id, each.origin)}
        paths |= {path for path in after.entries if path.rpartition("/")[2] == "conftest.py"}
        trees = ((path, parsed(after.read(path))) for path in sorted(paths) if is_yardstick(path, after))
        return {path: tree for path, tree in trees if tree}

    @cached_property
    def tests(self) -> Text:
        """The healed tests' files, with the fixtures, helpers and data of all tests."""
        after = self.trial.change.after
        others = (path for path in self._readable(after) if is_yardstick(path, after))
        paths = dict.fromkeys([*(file_of(each.origin) for each in self.healed.values()), *others])
        texts = [text_of(after, path) for path in list(paths)[:_MOST_FILES]]
        return Text(texts, literals(self._test_trees.values()))

    @cached_property
    def baseline(self) -> Text:
        """The old source and its documents."""
        before = self.trial.change.before
        nearby = {path.rpartition("/")[0] for path in self.trial.source} | {""}
        paths = sorted(self._readable(before), key=lambda path: path.rpartition("/")[0] not in nearby)
        return Text(text_of(before, path) for path in paths[:_MOST_FILES] if not is_yardstick(path, before))

    @cached_property
    def reasons(self) -> Text:
        """What the healed tests' files say in words or work out, as against what they give and expect."""
        after, trees = self.trial.change.after, self._test_trees
        comments = (each for path in trees for each in re.findall(r"#.*", text_of(after, path)))
        said = [each.value for each in within(trees.values(), ast.Expr)]
        said += [each.msg for each in within(trees.values(), ast.Assert) if each.msg]
        prose = (str(each.value) for each in said if isinstance(each, ast.Constant))
        names = (each.name.replace("_", " ") for each in within(trees.values(), ast.FunctionDef))
        sums = within(trees.values(), ast.BinOp)
        operands = (side for each in sums for side in (each.left, each.right))
        named = (each.value for tree in trees.values() for each in tree.body if isinstance(each, ast.Assign))
        numbers = (each for each in (*operands, *named) if isinstance(each, ast.Constant))
        return Text([*comments, *prose, *names], literals(numbers))

    def states(self, number: float) -> bool:
        """Whether the project had this number, or the tests give it as a reason."""
        return any(each in self.baseline or each in self.reasons for each in spellings(number))

    @cached_property
    def old_literals(self) -> set[Atom]:
        """Of the changed files' code."""
        return set(literals(unit.node for sheet in self.diff.sheets for unit in sheet.old if not unit.owner))

    @cached_property
    def new_literals(self) -> Text:
        units = (unit for sheet in self.diff.sheets for unit in sheet.added)
        found = literals(unit.node for unit in units if not isinstance(unit.node, ast.ClassDef))
        return Text(self.diff.data.values(), found)

    def _readable(self, tree: Tree) -> list[str]:
        return [path for path in tree.entries if path.endswith(_READABLE) and not path.startswith(".")]

    def definition(self, test: str) -> Def | None:
        path, _, name = (self.healed[test].origin if test in self.healed else "").partition("::")
        trees = [self._test_trees[path]] if path in self._test_trees else []
        *classes, name = name.split("::")
        scopes: Sequence[ast.AST] = [each for each in within(trees, ast.ClassDef) if each.name in classes]
        functions = (each for each in within(scopes or trees, ast.stmt) if isinstance(each, Def))
        return next((each for each in functions if each.name == name), None)

    def subject(self, test: str) -> set[str]:
        """The words with which a test says what it is about."""
        definition = self.definition(test)
        return words(test.partition("::")[2], (definition and ast.get_docstring(definition)) or "")

    def name(self, test: str) -> str:
        return test.partition("::")[2] or "a test that used to fail"
