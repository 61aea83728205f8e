"""A test's call, repeated: as it was, with a condition turned, nudged, in a row, and on the old code."""

from __future__ import annotations

import inspect
import json
import zlib
from time import process_time
from traceback import walk_tb
from typing import TYPE_CHECKING, Any

from . import nudges
from .apart import Stopped, within
from .rewind import layers, rewind
from .values import Copier, plain

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType

    from .watching import Watcher

_MOST_PARTS, _MOST_TURNED, _IN_A_ROW = 20, 8, 12
# In seconds of the processor's time, which a busy machine does not stretch.
_EACH_CALL, _EACH_SIDE = 0.1, 0.4


def outcome(result: object, error: BaseException | None, arguments: dict[str, Any]) -> dict[str, Any]:
    """`digest` also covers what the call did to its arguments."""
    name = type(error).__name__ if error else ""
    whole = name or json.dumps([plain(result, 3000), plain(arguments, 3000)])
    return {"value": plain(result, 40), "error": name, "digest": zlib.crc32(whole.encode())}


class Experiment:
    def __init__(
        self, watcher: Watcher, place: tuple[Any, str], code: CodeType, given: dict[str, Any]
    ) -> None:
        self._watcher, self._place, self._code, self._given = watcher, place, code, given
        self._raised_at = 0

    def results(self, turnable: list[int], *, in_a_row: bool) -> Iterator[list[Any]]:
        """Each is what was tried, and what came of it. Only ever run in a child: it undoes the change."""
        changes = self._changes()
        yield ["again", None, self._tried()]
        for site in turnable[:_MOST_TURNED]:
            self._watcher.turned = site
            yield ["turned", site, self._tried()]
        self._watcher.turned = None
        if self._place[1] in ("__lt__", "__gt__") and len(set(map(type, self._given.values()))) == 1:
            given = self._given
            self._given = dict(zip(given, reversed(list(given.values()))))
            yield ["swapped", None, self._tried()]
            self._given = given
        yield from self._nudged("new", changes)
        yield from self._row("row") if in_a_row else ()
        rewind(self._watcher.project, self._watcher.rewinds)
        if self._place[1] in vars(self._place[0]):
            yield ["old", None, self._tried()]
            yield from self._nudged("was", changes)
            yield from self._row("old row") if in_a_row else ()

    def _row(self, side: str) -> Iterator[list[Any]]:
        """On one copy of the arguments, so that each call finds what the last one left."""
        arguments = self._copied(None)
        for at in range(_IN_A_ROW):
            result = self._outcome(arguments)
            yield [side, at, result]
            if result is None:
                return

    def _changes(self) -> list[tuple[str, Any, Any, bool]]:
        parts: dict[str, Any] = {}
        self._copied(parts.setdefault)
        # An argument comes before the depths of the receiver.
        labels = sorted(
            filter(lambda each: nudges.near(parts[each]), parts), key=lambda each: each.count(".")
        )
        return [
            (label, parts[label], other, others is nudges.absurd)
            for others in (nudges.near, nudges.absurd)
            for label in labels[:_MOST_PARTS]
            for other in others(parts[label])
        ]

    def _nudged(self, side: str, changes: list[tuple[str, Any, Any, bool]]) -> Iterator[list[Any]]:
        end = process_time() + _EACH_SIDE
        for at, (label, value, other, absurd) in enumerate(changes):
            if process_time() > end:
                return
            what = {"label": label, "tested": plain(value, 40), "value": plain(other, 40), "absurd": absurd}
            result = self._tried(label, other)
            yield [side, [at, {**what, "raised_at": self._raised_at}], result]

    def _copied(self, swap: Any) -> dict[str, Any]:
        copier = Copier(self._watcher.owns, swap)
        return {name: copier.copy(value, name) for name, value in self._given.items()}

    def _tried(self, label: str = "", other: Any = None) -> dict[str, Any] | None:
        return self._outcome(self._copied(lambda its, value: other if its == label else value))

    def _outcome(self, arguments: dict[str, Any]) -> dict[str, Any] | None:
        self._raised_at = 0
        try:
            return outcome(within(_EACH_CALL, lambda: self._call(arguments)), None, arguments)
        except (Stopped, MemoryError):
            return None
        except (Exception, SystemExit) as error:
            self._raised_at = list(walk_tb(error.__traceback__))[-1][1]
            return outcome(None, error, arguments)

    def _call(self, arguments: dict[str, Any]) -> Any:
        owner, name = self._place
        names, rest, more = inspect.getargs(self._code)
        count = self._code.co_argcount
        positional = [*(arguments[each] for each in names[:count]), *(arguments[rest] if rest else ())]
        keywords = {**{each: arguments[each] for each in names[count:]}, **(arguments[more] if more else {})}
        # The outermost plain function, which passes by a cache.
        function = layers(vars(owner)[name])[0]
        own = function.__code__
        if not own.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            # The old function may lack a parameter that the change gave a default.
            positional = positional[: own.co_argcount]
            keywords = {key: value for key, value in keywords.items() if key in own.co_varnames}
        return function(*positional, **keywords)
