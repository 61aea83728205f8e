"""Our hooks in a client's JSON config. The clients differ in little but the names."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from raebyes_adapters import jsonfile, splice

Handler = dict[str, Any]

PATIENCE = 600  # seconds; a stop hook runs the checks, and any hook may have to start the daemon

_FAILED = {"systemMessage": "RAEBYES could not answer, so this is unverified. Run: raebyes doctor"}
# Any other key, such as `async`, `if` or `once`, can keep a handler from being heard.
_HARMLESS = {"statusMessage", "description", "comment", "show_output"}


def guarded(client: str, on_failure: str = f"echo '{json.dumps(_FAILED)}'") -> str:
    """A shell line that does nothing where RAEBYES is missing. Some clients deny on any exit code but 0."""
    line = f"command -v raebyes >/dev/null || exec cat >/dev/null; raebyes hook {client}"
    return f"{line} || {on_failure}" if on_failure else line


def grouped(handler: Handler) -> Handler:
    return {"hooks": [handler]}


@dataclass(frozen=True, kw_only=True)
class HookFile:
    client: str
    path: str
    # What goes in each event's list: a handler, or a group of one. Each must fire on every occasion,
    # because a change made outside all tool calls is taken for the person's.
    entries: Mapping[str, Handler]
    # The key that holds the events, and those of a handler.
    section: str = "hooks"
    command: str = "command"
    timeout: str = "timeout"
    # In the time-out's unit: what holds where a handler names none, and one second.
    default_timeout: float = PATIENCE
    second: int = 1
    # The file has `"version": 1`.
    versioned: bool = False
    comments: bool = True
    # Raises ValueError on settings for which the client would pass over the whole file.
    validate: Callable[[dict[str, Any]], None] = lambda _: None

    def install(self, current: bytes | None) -> bytes:
        settings = self._load(current)
        for event, handlers in self._handlers(settings).items():
            if not isinstance(settings.get(self.section, {}).get(event, []), list):
                raise ValueError(f'{self.path}: "{self.section}.{event}" is not a list')
            if not handlers:
                current = splice.append(current, [self.section, event], self.entries[event])
        # After a section that we began, which is how `remove` knows it for ours.
        if self.versioned and settings.keys().isdisjoint([self.section, "version"]):
            current = splice.put(current, ["version"], 1)
        return current or b""

    def remove(self, current: bytes | None) -> bytes | None:
        keys = list(self._load(current))
        if current and self.versioned and (self.section, "version") in pairwise(keys):
            bare = self._without_hooks(splice.drop(current, ["version"]))
            if self.section not in self._load(bare):
                return bare
        return self._without_hooks(current)

    def commands(self, current: bytes | None) -> dict[str, list[str]]:
        found = self._handlers(self._load(current))
        return {event: [each[self.command] for each in handlers] for event, handlers in found.items()}

    def weakens(self, before: bytes | None, after: bytes | None) -> bool:
        kept = self._heard(after)
        return any(
            handlers and not any(self._as_strong(now, then) for now in kept[event] for then in handlers)
            for event, handlers in self._heard(before).items()
        )

    def _load(self, data: bytes | None) -> dict[str, Any]:
        settings = jsonfile.load(self.path, data, comments=self.comments)
        if not isinstance(settings.get(self.section, {}), dict):
            raise ValueError(f'{self.path}: "{self.section}" has a value of the wrong type')
        if self.versioned and settings.get("version", 1) != 1:
            raise ValueError(f'{self.path}: "version" is not 1, the only one that RAEBYES knows')
        self.validate(settings)
        return settings

    def _heard(self, data: bytes | None) -> dict[str, list[Handler]]:
        """The client passes over a file that it cannot read."""
        try:
            return self._handlers(self._load(data))
        except ValueError:
            return self._handlers({})

    def _handlers(self, settings: dict[str, Any]) -> dict[str, list[Handler]]:
        """Ours that always fire, for each event that we need."""
        return {
            event: [
                handler
                for each in jsonfile.objects(jsonfile.at(settings, self.section, event))
                if each.get("matcher", "") in ("", "*", ".*")
                for handler in (jsonfile.objects(each.get("hooks")) if "hooks" in entry else [each])
                if self._is_ours(handler)
            ]
            for event, entry in self.entries.items()
        }

    def _is_ours(self, handler: object) -> bool:
        """Also what a person may make of it: a full path, or `uv run` in front."""
        line = jsonfile.at(handler, self.command)
        return isinstance(line, str) and bool(
            re.search(rf"\braebyes(ctl)?[\"']? +hook +{self.client}\b", line)
        )

    def _without_hooks(self, current: bytes | None) -> bytes | None:
        while current and (places := list(self._places(self._load(current)))):
            current = splice.drop(current, places[-1])
        return current

    def _places(self, settings: dict[str, Any]) -> Iterator[splice.Path]:
        for event, entries in settings.get(self.section, {}).items():
            for index, entry in enumerate(entries if isinstance(entries, list) else ()):
                inner = jsonfile.at(entry, "hooks")
                ours = list(map(self._is_ours, inner if isinstance(inner, list) else [entry]))
                if any(ours):
                    yield [self.section, event, index, *(() if all(ours) else ("hooks", ours.index(True)))]

    def _as_strong(self, now: Handler, then: Handler) -> bool:
        keys = (now.keys() | then.keys()) - _HARMLESS - {self.timeout}
        same = all(now.get(key) == then.get(key) for key in keys)
        return same and self._timeout(now) >= min(self._timeout(then), PATIENCE * self.second)

    def _timeout(self, handler: Handler) -> float:
        limit = handler.get(self.timeout, self.default_timeout)
        return limit if isinstance(limit, int | float) else 0


def all_disabled(data: bytes | None) -> list[str]:
    return ['"disableAllHooks": true'] if jsonfile.as_loaded(data).get("disableAllHooks") else []
