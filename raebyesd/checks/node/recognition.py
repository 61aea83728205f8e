"""Recognises a caller's `npm test`, `npx vitest` and the like as a way to run a check."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raebyesd.checks.arguments import project_path
from raebyesd.checks.model import Check, Extent, Invocation
from raebyesd.checks.node.options import Words, kind_of, split
from raebyesd.checks.node.scripts import (
    VARIABLE,
    Call,
    Request,
    call_in,
    commands_in,
    request_in,
    runs_members,
    scripts_of,
    steps,
)

_EXECUTORS = (
    "",
    "npx",
    "npx --no-install",
    "npx --no",
    "npm exec",
    "npm exec --",
    "pnpm exec",
    "pnpm",
    "yarn",
)
_OTHER_COMMANDS = frozenset({"bench", "list", "init", "related", "typecheck"})


@dataclass(frozen=True)
class _Base:
    """A command that is trusted to run the check's tests, or one package's share of them."""

    check: Check
    argv: tuple[str, ...]
    folder: str
    extent: Extent
    root: Path

    @property
    def steps(self) -> list[Sequence[str]]:
        return list(steps(self.argv, self.root / self.folder))

    @property
    def calls(self) -> list[Call]:
        return [call for call in map(call_in, self.steps) if call]

    @property
    def tail(self) -> Call | None:
        """The runner that gets any words added to the command."""
        request = request_in(self.argv)
        script = request and scripts_of(self.root / self.folder).get(request.script)
        last = commands_in(script)[-1:] if script else [self.argv]
        return call_in(last[0]) if last and len(self.calls) == 1 else None

    def plus(self, words: Sequence[str], *, narrowed: bool) -> Invocation:
        request = request_in(self.argv)
        dashes = ["--"] if words and request and self.argv[0] == "npm" and "--" not in self.argv else []
        return self.instead((*self.argv, *dashes, *words), "narrowed" if narrowed else self.extent)

    def instead(self, argv: Sequence[str], extent: Extent) -> Invocation:
        return Invocation(check=self.check, argv=tuple(argv), cwd=self.folder, extent=extent)


def match(check: Check, argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
    request = request_in(argv)
    place = project_path(request.folder if request else ".", cwd, root)
    base = place and _base(check, _package_of(place, check, root), root)
    if not base:
        return None
    if request and (request.every_member or request.script in scripts_of(root / base.folder)):
        return None if request.odd else _by_script(base, request)
    call = _plain_call(argv)
    return _by_runner(base, call, cwd) if call else None


def _package_of(place: str, check: Check, root: Path) -> str:
    while place not in (".", os.path.normpath(check.folder)) and not (root / place / "package.json").exists():
        place = os.path.dirname(place) or "."
    return place


def _base(check: Check, package: str, root: Path) -> _Base | None:
    own = _Base(check, tuple(shlex.split(check.command)), os.path.normpath(check.folder), "whole", root)
    manager = own.argv[0] if request_in(own.argv) else "npm"
    scripted = "test" in scripts_of(root / package)
    if package == own.folder:
        # Behind make or a shell script, only a run can show whether these are the same tests.
        hidden = scripted and not (request_in(own.argv) or own.calls)
        return _Base(check, (manager, "test"), package, "unknown", root) if hidden else own
    member = Path(own.folder) in Path(package).parents and any(map(runs_members, own.steps))
    return _Base(check, (manager, "test"), package, "narrowed", root) if member and scripted else None


def _plain_call(argv: Sequence[str]) -> Call | None:
    """Only the project's own runner, started in an ordinary way."""
    call = call_in(argv)
    if call is None:
        return None
    # Node gives whatever follows a script's name to the script.
    before = argv[1 : argv.index("--test")] if call.runner == "node" else ()
    if split("node", before).operands or (
        call.runner == "vitest" and _OTHER_COMMANDS & set(call.arguments[:1])
    ):
        return None
    *executor, program = call.launcher
    installed = os.path.normpath(program) in (call.runner, f"node_modules/.bin/{call.runner}")
    return call if installed and " ".join(executor) in _EXECUTORS else None


def _by_script(base: _Base, request: Request) -> Invocation | None:
    own = request_in(base.argv)
    if request.every_member:
        same = any(map(runs_members, base.steps)) and request.script == "test" and not request.arguments
        return base.plus((), narrowed=False) if same else None
    if own and own.script == request.script and not own.every_member:
        if not request.arguments:
            return base.plus((), narrowed=False)
        tail = base.tail
        added = _added(base, tail, request.arguments, base.folder) if tail else None
        if tail is None or added is None:
            return None
        return base.plus(_spelled(tail, added), narrowed=bool(added.operands) or _narrows(tail, added))
    other = list(steps(["npm", "run", request.script], base.root / base.folder))
    call = _plain_call([*other[0], *request.arguments]) if len(other) == 1 else None
    return _by_runner(base, call, base.folder) if call else None


def _by_runner(base: _Base, asked: Call, cwd: str) -> Invocation | None:
    calls = base.calls
    if len(calls) != 1 or calls[0].runner != asked.runner:
        return None
    call, own = calls[0], split(asked.runner, calls[0].arguments)
    if (added := _added(base, call, asked.arguments, cwd)) is None:
        return None
    if added.operands == [os.path.normpath(each) for each in own.operands]:
        added.operands, own.operands = [], []
    narrowed = bool(added.operands) or _narrows(call, added)
    # Node takes no option after a file.
    appendable = base.tail and not (call.runner == "node" and split("node", call.arguments).operands)
    if not own.operands and (appendable or not narrowed):
        return base.plus(_spelled(call, added) if appendable else (), narrowed=narrowed)
    if len(base.steps) > 1 or any("$" in word for word in (*call.launcher, *_flat(own.options))):
        return None  # alone, the runner would miss what the script does first
    files = () if added.operands or own.operands else split(call.runner, call.arguments).operands
    if any("*" in each for each in files):
        return None  # only the script's shell expands it
    variables = ["env"] if VARIABLE.match(call.launcher[0]) else []
    flag = ["--test"] if call.runner == "node" else []
    words = Words([*own.options, *added.options], [*added.operands, *files])
    argv = [*variables, *call.launcher, *flag, *_spelled(call, words)]
    return base.instead(argv, "narrowed" if narrowed or base.extent == "narrowed" else "unknown")


def _added(base: _Base, call: Call, arguments: Sequence[str], cwd: str) -> Words | None:
    """What the caller asks beyond the check's own options, with paths from its folder. None refuses it."""
    asked, own = split(call.runner, arguments), split(call.runner, call.arguments)
    options = [option for option in asked.options if option not in own.options]
    paths = [project_path(operand, cwd, base.root) for operand in asked.operands]
    if None in paths or not all(kind_of(call.runner, option) for option in options):
        return None
    return Words(options, [os.path.relpath(path, base.folder) for path in paths if path])


def _narrows(call: Call, added: Words) -> bool:
    return any(kind_of(call.runner, option) == "narrowing" for option in added.options)


def _spelled(call: Call, words: Words) -> list[str]:
    """Files come first, where an option such as `--silent` cannot take one. Node wants them last."""
    options = _flat(words.options)
    return [*options, *words.operands] if call.runner == "node" else [*words.operands, *options]


def _flat(options: Sequence[tuple[str, ...]]) -> list[str]:
    return [word for option in options for word in option]
