"""The client-neutral hook format of docs/universal.md, for any harness that has no adapter."""

from __future__ import annotations

import re
from dataclasses import replace

from raebyes_adapters import calls, texts
from raebyes_adapters.calls import Data, field
from raebyes_adapters.model import PROBE, Adapter, Event, Reply, Simulation

VERSION = 1
SHORT = 600  # characters of findings that a small model is given at a time

_EVENTS = ("start", "prompt", "before", "after", "stop", "end")


def parse(payload: bytes) -> Event:
    data = calls.load(payload)
    if data.get("version") != VERSION:
        raise ValueError(f'the hook\'s payload needs "version": {VERSION}, the only one that RAEBYES knows')
    child = field(data, "agent", "")
    event = calls.origin(calls.required(data, "session"), field(data, "cwd", ""), child)
    match calls.required(data, "event"):
        case "before":
            return _call(event, data)
        case "after":
            failed, interrupted = field(data, "failed", False), field(data, "interrupted", False)
            return calls.after(_call(event, data), failed=failed, interrupted=interrupted)
        case name if name not in _EVENTS:
            raise ValueError(
                f"the hook's payload has the event {name!r}. The events are: {', '.join(_EVENTS)}"
            )
        case _ if child:
            return event
        case "start":
            return replace(event, kind="start")
        case "prompt":
            return replace(event, kind="prompt", text=field(data, "message", ""))
        case "stop":
            text, busy = field(data, "message", ""), field(data, "background", False)
            return replace(event, kind="stop", text=text, background=busy, final=field(data, "final", False))
    return replace(event, kind="end")


def _call(event: Event, data: Data) -> Event:
    given = {key: data[key] for key in (*_ACTIONS, "arguments") if data.get(key) is not None}
    actions = [key for key in _ACTIONS if key in given]
    if len(actions) > 1:
        raise ValueError(f"the hook's payload has both {actions[0]} and {actions[1]}")
    tool = field(data, "tool", "") or next(iter(actions), "tool")
    readers = {tool: _ACTIONS[actions[0]]} if actions else {}
    return calls.before(event, readers, tool, given, field(data, "call", ""))


def _reads(event: Event, given: Data) -> Event:
    paths: list[object] = field(given, "reads", [])
    if not all(isinstance(each, str) for each in paths):
        raise ValueError("the hook's payload has something other than a path in reads")
    return replace(event, kind="read", reads=tuple(calls.located(event, str(each)) for each in paths))


def _edits(event: Event, given: Data) -> Event:
    return calls.in_order(event, list(map(_step, field(given, "edits", list[object]()))))


def _step(edit: object) -> tuple[str, str, Simulation]:
    if not isinstance(edit, dict):
        raise ValueError("the hook's payload has something other than an object in edits")
    path = calls.required(edit, "path")
    simulation = calls.content("content")(edit) or calls.replacement("old", "new", "all")(edit)
    if field(edit, "delete", False):
        simulation = texts.delete
    if not simulation and not edit.get("from"):
        raise ValueError(f"the hook's payload has an edit of {path} with no content, old, delete or from")
    return field(edit, "from", "") or path, path, simulation or (lambda current: current)


_ACTIONS = {
    "command": calls.shell("command"),
    "reads": _reads,
    "edits": _edits,
    "patch": calls.patch("patch"),
}


def render(_: bytes, reply: Reply) -> bytes:
    return calls.dump({"version": VERSION, "allow": not reply.refuse, **vars(reply)})


def render_briefly(payload: bytes, reply: Reply) -> bytes:
    return render(payload, replace(reply, refuse=_shortened(reply.refuse)))


def _shortened(text: str) -> str:
    """Whole findings from the start, and the last line, which says what to do."""
    *lines, last = text.split("\n")
    starts = [index for index, line in enumerate(lines) if re.match(r"  \S", line)]
    cut = next((index for index in starts[1:] if len("\n".join(lines[:index])) > SHORT), None)
    return (
        text
        if cut is None
        else "\n".join([*lines[:cut], "More findings follow once these are mended.", last])
    )


def sample(cwd: str) -> bytes:
    return calls.dump(
        {"version": VERSION, "event": "before", "session": PROBE, "cwd": cwd, "command": "true"}
    )


def _profile(name: str, title: str) -> Adapter:
    advice = (
        f"No hooks are installed for {name}. Have your harness call `raebyes hook {name}`, or end each turn "
        "with `raebyes verify-turn --run`. Until then only the shims and the commit gate apply."
    )
    return Adapter(title=title, parse=parse, render=render, sample=sample, advice=(advice,))


UNIVERSAL = _profile("universal", "Any other harness")
LOCAL_REASONING = replace(_profile("local-reasoning", "A small local model"), render=render_briefly)
