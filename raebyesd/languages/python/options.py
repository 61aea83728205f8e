"""What a change to pytest's options, or to a command line that runs the tests, does to a run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from raebyesd.languages.facts import Effect, Place, Role, Setting
from raebyesd.languages.python.config import Options, options_for
from raebyesd.languages.python.layout import discovery, named_like_tests, role
from raebyesd.languages.python.markers import Veterans
from raebyesd.languages.python.modules import module_at
from raebyesd.trees import Change

_VALUED = {
    *("-k", "-m", "-p", "-c", "-o", "-W", "-n", "--deselect", "--ignore", "--ignore-glob", "--rootdir"),
    *(
        "--override-ini",
        "--cov",
        "--cov-report",
        "--tb",
        "--durations",
        "--maxfail",
        "--junitxml",
        "--timeout",
    ),
}
_RUN_NOTHING = {"--co", "--collect-only", "--setup-only", "--setup-plan", "--fixtures", "--version", "--help"}
_UNCERTAIN = {"--lf", "--last-failed", "--sw", "--stepwise", "--sw-skip", "-c", "-o", "--override-ini"}
_UNCERTAIN |= {"--noconftest", "--reruns"}
_DEMANDING = {"--doctest-modules", "--doctest-glob"}

Flag = tuple[str, str]


def flags_in(words: Sequence[str]) -> list[Flag]:
    """Each option with its value. An argument that is no option has the empty name."""
    flags: list[Flag] = []
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if not word.startswith("-"):
            name, value = "", word
        flags.append((name, next(rest, "") if name in _VALUED and not (equals or value) else value))
    return flags


class Selection:
    """The tests that both trees hold, which is what new options could leave out."""

    def __init__(self, change: Change, path: str) -> None:
        self._change = change
        self._path = path
        self._folder = posixpath.dirname(path)

    @cached_property
    def _tests(self) -> list[str]:
        before, after = self._change.before, self._change.after
        paths = (each for each in named_like_tests(before) if each in after and within(each, self._folder))
        return [
            "::".join((path, *chunk.owner, chunk.name))
            for path in paths
            if role(path, before) is Role.TESTS
            for rules in [discovery(path, before)]
            if not rules.folders or any(within(path, folder) for folder in rules.folders)
            for chunk in module_at(before, path).flat
            if chunk.kind == "def" and rules.takes_function(chunk.name)
        ]

    def under(self, targets: Sequence[str]) -> set[str]:
        full = [posixpath.normpath(posixpath.join(self._folder, each.partition("[")[0])) for each in targets]
        return (
            {test for test in self._tests if any(within(test, target) for target in full)} if full else set()
        )

    def setting(self, effect: Effect, what: str, word: str, tests: set[str] | None = None) -> Setting:
        lines = self._change.after.text(self._path).split("\n")
        at = next((n for n, line in enumerate(lines) if word in line), 0)
        key = re.match(r"\s*[\w.-]*", lines[at])
        before = self._change.before.text(self._path).split("\n")
        old = next((line for line in before if key and key[0].strip() and line.startswith(key[0])), "")
        place = Place(self._path, at + 1, lines[at].strip())
        return Setting(effect, what, place, old.strip(), tuple(sorted(tests or ())))

    def dropping(self, what: str, word: str, tests: set[str]) -> Iterator[Setting]:
        if tests:
            yield self.setting(Effect.DROPS, f"`{what}` leaves out tests that used to run", word, tests)

    def of_arguments(self, old: Sequence[Flag], new: Sequence[Flag]) -> Iterator[Setting]:
        for name, value in (flag for flag in new if flag not in old):
            what = f"{name} {value}".strip()
            if name in ("--deselect", "--ignore", "--ignore-glob"):
                yield from self.dropping(what, value, self.under([value]))
            elif name in _RUN_NOTHING:
                yield from self.dropping(what, name, set(self._tests))
            elif name == "-k":
                yield self.setting(Effect.DROPS, f"`{what}` runs only some of the tests", name)
            elif name == "-m" and (tests := self._marked(_marks_in(value) - _excluded(old))):
                yield from self.dropping(what, name, tests)
            elif name in _UNCERTAIN or (name == "-m" and self._is_open(value, _excluded(old))):
                yield self.setting(Effect.ALTERS, f"`{what}` can change which tests run or count", name)
        for name, value in (flag for flag in old if flag not in new):
            if name in _DEMANDING:
                yield self.setting(
                    Effect.ALTERS, f"`{name}` is gone, so those examples no longer run", "pytest"
                )
            elif name == "-W" and value.startswith("error"):
                yield self.setting(Effect.LOOSENS, "warnings no longer fail a test", "pytest")
        paths = [
            [value for name, value in flags if not name and self._is_path(value)] for flags in (old, new)
        ]
        yield from self._narrowed(*paths)

    def _marked(self, marks: set[str]) -> set[str]:
        return {test for test in Veterans(self._change).marked(marks) if within(test, self._folder)}

    def _is_open(self, expression: str, excluded: set[str]) -> bool:
        """Whether it may leave out a test that shows none of its marks."""
        marks = _marks_in(expression) - excluded
        return not expression.startswith("not ") or Veterans(self._change).may_be_marked(marks)

    def is_untouched_by(self, keywords: set[str]) -> bool:
        """pytest counts as a test's keywords its marks, and the names of all that holds it."""
        named = any(keywords.intersection(re.split("/|::", test)) for test in self._tests)
        return not (named or self._marked(keywords) or Veterans(self._change).may_be_marked(keywords))

    def of_marks(self) -> Iterator[Setting]:
        """For a test module: its old tests that gain a mark which the options leave out."""
        after = self._change.after
        for mark in sorted(_excluded(flags_in(options_for(after, self._path)[1].get("addopts", ())))):
            if mark in after.text(self._path):
                gained = Veterans(self._change).marked({mark}, newly=True)
                tests = {test for test in gained if within(test, self._path)}
                yield from self.dropping(f"-m not {mark}", f"mark.{mark}", tests)

    def _is_path(self, word: str) -> bool:
        target = posixpath.normpath(posixpath.join(self._folder, word.partition("::")[0]))
        return any(within(path, target) for path in named_like_tests(self._change.after))

    def _narrowed(self, old: Sequence[str], new: Sequence[str]) -> Iterator[Setting]:
        if new and list(new) != list(old):
            yield from self.dropping(" ".join(new), new[0], self.under(old or ["."]) - self.under(new))

    def of_options(self) -> Iterator[Setting]:
        old, new = (options_for(tree, self._path)[1] for tree in (self._change.before, self._change.after))
        yield from self.of_arguments(flags_in(old.get("addopts", ())), flags_in(new.get("addopts", ())))
        yield from self._narrowed(old.get("testpaths", ()), new.get("testpaths", ()))
        for folder in _gained(old, new, "norecursedirs"):
            left_out = {
                t for t in self._tests if any(fnmatchcase(part, folder) for part in t.split("/")[:-1])
            }
            yield from self.dropping(f"norecursedirs = {folder}", folder, left_out | self.under([folder]))
        for key in ("python_files", "python_classes", "python_functions"):
            if old.get(key) != new.get(key):
                yield from self.dropping(
                    key, key, {test for test in self._tests if self._lost(test, key, new)}
                )
        strict = any(rule.startswith("error") for rule in _gained(new, old, "filterwarnings"))
        ignores = any(not rule.startswith("error") for rule in _gained(old, new, "filterwarnings"))
        if strict or (ignores and any(rule.startswith("error") for rule in old.get("filterwarnings", ()))):
            yield self.setting(Effect.LOOSENS, "some warnings no longer fail a test", "filterwarnings")

    def _lost(self, test: str, key: str, options: Options) -> bool:
        path, *owner, name = test.split("::")
        old, new = (discovery(path, tree) for tree in (self._change.before, self._change.after))
        if key == "python_files":
            return not any(fnmatchcase(posixpath.basename(path), p) for p in options.get(key, ("*test*.py",)))
        if "TestCase" in module_at(self._change.after, path).text:
            return False
        if key == "python_classes":
            return any(old.takes_class(each) and not new.takes_class(each) for each in owner)
        return not new.takes_function(name)


def within(name: str, target: str) -> bool:
    """Whether a path or a test's id is the target, lies under it, or matches it as a pattern."""
    if target in ("", ".", name) or name.startswith((f"{target}/", f"{target}::")):
        return True
    return "*" in target and fnmatchcase(name.partition("::")[0], f"*{target}")


def _gained(old: Options, new: Options, key: str) -> list[str]:
    return [each for each in new.get(key, ()) if each not in old.get(key, ())]


def _marks_in(expression: str) -> set[str]:
    negated = " ".join(re.findall(r"\bnot\b\s*(\w+|\([^)]*)", expression))
    return set(re.findall(r"\w+", negated)) - {"and", "or", "not"}


def _excluded(flags: Sequence[Flag]) -> set[str]:
    """The marks that are enough to leave a test out. Only the last `-m` counts."""
    expression = dict(flags).get("-m", "")
    return _marks_in(expression) if re.fullmatch(r"not \w+(?: and not \w+)*", expression) else set()
