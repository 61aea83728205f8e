"""Reading a tool call. A client's tools are a table of readers, made here from its arguments' names."""

from __future__ import annotations

import hashlib
import json
import os.path
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from raebyes_adapters import jsonfile, patches, texts
from raebyes_adapters.model import Event, Simulation

T = TypeVar("T")
Data = dict[str, Any]
Reader = Callable[[Event, Data], Event]

# Only as a line's first command: one before it could change the files, or show them to the agent.
_HEREDOC = re.compile(
    r"""\s*(?:cd +(?P<q>['"]?)(?P<folder>[^'"\n;&|$`]+?)(?P=q) *&& *)?"""
    r"""apply_?patch +<<-? *['"]?\w+['"]?[^\n]*\n"""
    r"(?P<patch>\s*\*\*\* Begin Patch[\s\S]*?\n\*\*\* End Patch)"
)
# How the output of a test runner, a compiler or a shell ends when it has failed.
_FAILURE = re.compile(
    r"^[= ]*(\d+ \w+, )*[1-9]\d* (failed|errors?)\b.* in [\d.]+s|^FAILED \(|^(FAIL|ERROR:)(\s|$)"
    r"|^ *(Tests|Test Suites|Test Files):? +[1-9]\d* failed|^ *[1-9]\d* failing$|^\S+ fail [1-9]"
    r"|^test result: FAILED|^(error|fatal): |^npm (error|ERR!) |^make(\[\d+\])?: \*\*\* "
    r"|^[\w.]*(Error|Exception)(: |$)|: (command not found|No such file or directory)$|: No module named ",
    re.MULTILINE,
)
_LAST_LINES = 10


def load(payload: bytes) -> Data:
    return jsonfile.load("the hook's payload", payload)


def dump(answer: Data) -> bytes:
    return json.dumps(answer).encode() + b"\n" if answer else b""


def field(data: Data, name: str, default: T) -> T:
    value = data.get(name)
    if value is None:
        return default
    if not isinstance(value, type(default)):
        raise ValueError(f"the hook's payload has a {type(value).__name__} for {name}")
    return value


def required(data: Data, name: str) -> str:
    if not (value := field(data, name, "")):
        raise ValueError(f"the hook's payload has no {name}")
    return value


def origin(session: str, cwd: str, sub_agent: str = "") -> Event:
    return Event(kind="other", session=session, agent="/".join(filter(None, [session, sub_agent])), cwd=cwd)


def before(event: Event, tools: Mapping[str, Reader], tool: str, given: Data, call: str = "") -> Event:
    """Where the client gives a call no id, its arguments pair the hooks before and after it."""
    arguments = json.dumps(given, sort_keys=True)
    call = call or hashlib.sha256(ascii((event.agent, tool, arguments)).encode()).hexdigest()[:16]
    event = replace(event, kind="tool", call=call, tool=tool, arguments=arguments)
    return tools[tool](event, given) if tool in tools else event


def after(call: Event, *, failed: bool, interrupted: bool = False) -> Event:
    return replace(call, kind="done", after=call.kind, failed=failed, interrupted=interrupted)


def asking(call: Event) -> Event:
    return replace(call, kind="asking", after=call.kind)


def looks_failed(output: str) -> bool:
    """For a client that gives no exit code. A wrong guess matters only if the same call repeats in a row."""
    last = output.rstrip().rsplit("\n", _LAST_LINES)[-_LAST_LINES:]
    return any(_FAILURE.search(re.sub(r"\x1b\[[\d;]*m|\r", "", line[:500])) for line in last)


def located(event: Event, path: str) -> str:
    if "\0" in path:
        raise ValueError("the hook's payload has a path with a NUL in it")
    return os.path.normpath(os.path.join(event.cwd, path))


def harmless(*names: str) -> dict[str, Reader]:
    """Tools that write nothing. One that starts a sub-agent is among them: its calls have their own hooks."""
    return dict.fromkeys(names, lambda event, _: replace(event, kind="read"))


def shell(command: str, folder: str = "") -> Reader:
    def read(event: Event, given: Data) -> Event:
        line = field(given, command, "")
        if elsewhere := field(given, folder, ""):
            event = replace(event, cwd=located(event, elsewhere))
        if found := _HEREDOC.match(line):
            inside = replace(event, cwd=located(event, found["folder"] or ""))
            event = replace(patched(inside, found["patch"]), cwd=event.cwd)
        return replace(event, kind="shell", text=line)

    return read


def reads(*path: str) -> Reader:
    """The path is under the first of these names that the call has. So it is for the readers below."""

    def read(event: Event, given: Data) -> Event:
        name = _first(given, path)
        return replace(event, kind="read", reads=(located(event, name),) if name else ())

    return read


def edits(path: Sequence[str], simulation: Callable[[Data], Simulation | None]) -> Reader:
    """A call that does not say what it would write stays one that may write anything."""

    def read(event: Event, given: Data) -> Event:
        name, simulated = _first(given, path), simulation(given)
        return (
            replace(event, kind="edit", edits={located(event, name): simulated})
            if name and simulated
            else event
        )

    return read


def content(*names: str) -> Callable[[Data], Simulation | None]:
    def simulation(given: Data) -> Simulation | None:
        known = any(given.get(name) is not None for name in names)
        return partial(texts.write, _first(given, names)) if known else None

    return simulation


def replacement(
    old: str, new: str, every: str = "", replacer: texts.Replacer = texts.exactly
) -> Callable[[Data], Simulation | None]:
    def simulation(given: Data) -> Simulation | None:
        pieces = field(given, old, ""), field(given, new, "")
        return partial(texts.edit, replacer, *pieces, given.get(every) is True) if old in given else None

    return simulation


def several(name: str, one: Callable[[Data], Simulation | None]) -> Callable[[Data], Simulation | None]:
    def simulation(given: Data) -> Simulation | None:
        steps = list(filter(None, map(one, jsonfile.objects(given.get(name)))))
        return partial(texts.chained, steps) if steps else None

    return simulation


def patch(*names: str) -> Reader:
    return lambda event, given: patched(event, _first(given, names))


def patched(event: Event, text: str) -> Event:
    """A client may accept a patch that we cannot read, so that stays a call that may write anything."""
    with suppress(patches.PatchError):
        steps = [(each.path, each.target, partial(_if_it_fits, each)) for each in patches.parse(text)]
        return in_order(event, steps)
    return event


def in_order(event: Event, steps: Sequence[tuple[str, str, Simulation]]) -> Event:
    """Each step takes the bytes at its first path to those at its second, and leaves none behind."""
    files: dict[str, tuple[str, list[Simulation]]] = {}
    for source, target, simulation in steps:
        path = located(event, source)
        first, earlier = files.get(path, (path, []))
        files[path] = path, [texts.delete]
        files[located(event, target)] = first, [*earlier, simulation]
    return replace(
        event,
        kind="edit",
        edits={path: partial(texts.chained, chain) for path, (_, chain) in files.items()},
        moves={path: first for path, (first, _) in files.items() if first != path},
    )


def _if_it_fits(operation: patches.Operation, current: bytes | None) -> bytes | None:
    with suppress(patches.PatchError):
        return operation.result(current)
    return current


def _first(given: Data, names: Sequence[str]) -> str:
    return next(filter(None, (field(given, name, "") for name in names)), "")


def records(transcript: bytes) -> Iterator[Data]:
    """Of a JSON Lines file, the latest first. Its first and last lines may be cut."""
    return (jsonfile.as_loaded(line, comments=False) for line in reversed(transcript.splitlines()))
