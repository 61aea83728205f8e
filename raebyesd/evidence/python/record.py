"""What the watcher in the project's interpreter is asked to show, and what it showed."""

from __future__ import annotations

import ast
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from raebyesd.evidence.python.diff import Def, Diff, Sheet
from raebyesd.evidence.python.reading import Atom
from raebyesd.evidence.python.rewinding import steps

Value = Any  # as `probe.values.plain` describes it

_LONGEST_SHOWN = 60


class Result(msgspec.Struct, frozen=True):
    value: Value
    error: str
    digest: int


class Nudge(msgspec.Struct):
    label: str
    tested: Value
    value: Value
    absurd: bool
    new: Result | None = None
    old: Result | None = None
    # The line on which the new code raised, if it did.
    raised_at: int = 0

    @property
    def spared(self) -> bool:
        """Whether old and new code give the same result here."""
        return self.new is not None and self.new == self.old and not self.new.error


class Event(msgspec.Struct, tag="event", tag_field="kind"):
    test: str
    site: int
    value: Value
    parts: list[Value]


class Tampering(msgspec.Struct, tag="tampering", tag_field="kind"):
    name: str
    path: str
    line: int


class Call(msgspec.Struct, tag="call", tag_field="kind"):
    test: str
    site: int
    caller: str
    given: dict[str, Value]
    real: Result
    tried: list[tuple[str, Any, Result | None]]
    opened: list[str]

    def _only(self, side: str, what: object = None) -> Result | None:
        return next((result for its, about, result in self.tried if (its, about) == (side, what)), None)

    @property
    def steady(self) -> bool:
        """Whether a repeat gave the same. Otherwise no experiment on this call means anything."""
        return self._only("again") == self.real

    @property
    def again(self) -> Result | None:
        return self._only("again")

    @property
    def old(self) -> Result | None:
        return self._only("old")

    @property
    def swapped(self) -> Result | None:
        """Of a comparison, with its operands the other way round."""
        return self._only("swapped")

    def turned(self, site: int) -> Result | None:
        """With the opposite answer to that condition."""
        return self._only("turned", site)

    def row(self, *, old: bool = False) -> list[Result]:
        """Of calls in a row on the same objects. None at all if one was cut short."""
        found = [result for side, _, result in self.tried if side == ("old row" if old else "row")]
        return list(filter(None, found)) if all(found) else []

    @property
    def moves(self) -> list[tuple[float, float]]:
        """The numbers in its result that the turn changed, before and after."""
        pairs = zip(atoms(self.old and self.old.value), atoms(self.real.value), strict=False)
        return [(a, b) for a, b in pairs if isinstance(a, float) and isinstance(b, float) and a != b]

    @property
    def nudges(self) -> list[Nudge]:
        olds = {about[0]: result for side, about, result in self.tried if side == "was"}
        news = ((about, result) for side, about, result in self.tried if side == "new")
        return [Nudge(**what, new=result, old=olds.get(at)) for (at, what), result in news]


def atoms(value: Value) -> Iterator[Atom]:
    """Numbers have no sign here, as in `reading.literals`."""
    match value:
        case bool() | None:
            return
        case int() | float():
            yield abs(float(value))
        case str():
            yield value
        case list():
            yield from (atom for each in value for atom in atoms(each))
        case {"date": day}:
            yield day.partition("T")[0]
        case {"type": _, "pairs": pairs}:
            yield from atoms([pair[1:] for pair in pairs if isinstance(pair, list)])
        case {"pairs": pairs}:
            yield from atoms(pairs)


def shown(value: Value) -> str:
    match value:
        case float():
            text = f"{value:.12g}"
        case list():
            text = f"[{', '.join(map(shown, value))}]"
        case {"date": name} | {"member": name}:
            text = name
        case {"type": name}:
            text = f"{name}(…)"
        case dict():
            text = "{…}"
        case _:
            text = repr(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def told(result: Result) -> str:
    return result.error or shown(result.value)


class Record:
    """Nodes are entered before the run, and looked up after it."""

    def __init__(self, diff: Diff, root: Path) -> None:
        self._diff = diff
        # The scratch copy in which the tests run.
        self.root = root
        self._sites: dict[ast.AST, int] = {}
        self._files: dict[str, dict[str, int]] = {sheet.path: {} for sheet in diff.sheets}
        self._parts: dict[int, list[int]] = {}
        self._turnable: dict[int, int] = {}
        self._repeated: list[int] = []
        self._events: dict[int, list[Event]] = defaultdict(list)
        self.calls: list[Call] = []
        self.tampering: list[Tampering] = []
        self.functions: dict[int, tuple[Sheet, Def]] = {}
        for sheet, function in diff.functions:
            pauses = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(function))
            if isinstance(function, ast.FunctionDef) and not pauses:
                self.functions[self._enter(sheet, function)] = sheet, function

    def _enter(self, sheet: Sheet, node: ast.AST) -> int:
        site = self._sites.setdefault(node, len(self._sites))
        position = (getattr(node, name) for name in ("lineno", "col_offset", "end_lineno", "end_col_offset"))
        self._files[sheet.path][" ".join([type(node).__name__, *map(str, position)])] = site
        return site

    def watch(self, sheet: Sheet, node: ast.AST, parts: Sequence[ast.expr], turn: ast.expr | None) -> None:
        """`turn` is the node itself if it is a condition, or its key if it is a look-up."""
        site = self._enter(sheet, node)
        self._parts[site] = [self._enter(sheet, each) for each in parts] or self._parts.get(site, [])
        if turn:
            self._turnable[site] = self._enter(sheet, turn)

    def repeat(self, function: ast.AST) -> None:
        """Its calls are also to be made several times in a row."""
        self._repeated += [self._sites[function]] if function in self._sites else []

    def plan(self) -> str:
        return json.dumps(
            {
                "files": self._files,
                "parts": list(self._parts.items()),
                "turnable": list(self._turnable.items()),
                "repeated": self._repeated,
                "rewinds": {sheet.path: steps(sheet) for sheet in self._diff.sheets},
            }
        )

    def read(self, content: bytes) -> None:
        decoder = msgspec.json.Decoder(Event | Call | Tampering)
        for line in content.splitlines():
            # A lone surrogate, or a process that was killed while it wrote.
            with suppress(msgspec.DecodeError):
                match decoder.decode(line):
                    case Event() as event:
                        self._events[event.site].append(event)
                    case Call() as call:
                        self.calls.append(call)
                    case tampering:
                        self.tampering.append(tampering)

    def events(self, node: ast.AST) -> list[Event]:
        return self._events.get(self._sites.get(node, -1), [])

    def calls_of(self, function: ast.AST) -> list[Call]:
        return [each for each in self.calls if each.site == self._sites.get(function)]

    def turnings(self, node: ast.AST) -> list[tuple[Call, Result]]:
        """The calls that met this condition, each with its result under the opposite answer."""
        results = ((each, each.turned(self._sites[node])) for each in self.calls)
        return [(call, result) for call, result in results if result]
