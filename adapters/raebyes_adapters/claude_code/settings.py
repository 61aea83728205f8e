"""Our hooks in Claude Code's settings, and the changes that would silence them."""

from __future__ import annotations

import json
import re
from typing import Any

from raebyes_adapters import jsonfile

CONFIG: str = ".claude/settings.json"
SETTINGS: tuple[str, ...] = (CONFIG, ".claude/settings.local.json")

_COMMAND = "raebyes hook claude-code"
# Also what a person may make of it: a full path, or `uv run` in front.
_OURS = re.compile(r"\braebyes(ctl)?[\"']? +hook +claude-code\b")

# Each on every occasion: a change made outside all tool calls is taken for the person's.
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse"),
    *("PostToolUseFailure", "ConfigChange", "Stop", "SessionEnd"),
)
_DEFAULT_TIMEOUT = 600

# Settings pass these to every hook. They can wrap it, cap its holds, or pick another program or store.
_STEERING_ENV = re.compile(
    r"CLAUDE_CODE_(SIMPLE|SAFE_MODE|SHELL_PREFIX|STOP_HOOK_BLOCK_CAP)|PATH|HOME|XDG_STATE_HOME|RAEBYES_\w+"
)

# One value of the wrong type makes the client pass over the whole file. These are the keys in common use.
_TYPES = {
    "permissions": dict,
    "hooks": dict,
    "env": dict,
    "sandbox": dict,
    "model": str,
    "disableAllHooks": bool,
}

Handler = dict[str, Any]


def install(current: bytes | None) -> bytes:
    settings = _load(CONFIG, current)
    hooks = settings.setdefault("hooks", {})
    missing = [event for event, handlers in _handlers(settings).items() if not handlers]
    if current is not None and not missing:
        return current
    for event in missing:
        groups = hooks.setdefault(event, [])
        if not isinstance(groups, list):
            raise ValueError(f'{CONFIG}: "hooks.{event}" is not a list')
        groups.append({"hooks": [{"type": "command", "command": _COMMAND}]})
    return jsonfile.dump(settings, like=current)


def disarms(path: str, before: bytes | None, after: bytes | None) -> bool:
    old, new = _as_loaded(path, before), _as_loaded(path, after)
    if new.get("disableAllHooks") and not old.get("disableAllHooks"):
        return True
    if _steering(new) - _steering(old):
        return True
    kept = _handlers(new)
    return any(
        handlers and not any(_as_strong(now, then) for now in kept[occasion] for then in handlers)
        for occasion, handlers in _handlers(old).items()
    )


def _load(path: str, data: bytes | None) -> dict[str, Any]:
    settings = jsonfile.load(path, data)
    for key, kind in _TYPES.items():
        if key in settings and not isinstance(settings[key], kind):
            raise ValueError(f'{path}: "{key}" has a value of the wrong type')
    return settings


def _as_loaded(path: str, data: bytes | None) -> dict[str, Any]:
    """The client passes over a file that it cannot read."""
    try:
        return _load(path, data)
    except ValueError:
        return {}


def _steering(settings: dict[str, Any]) -> set[tuple[str, str]]:
    pairs = settings.get("env", {}).items()
    return {(name, json.dumps(value)) for name, value in pairs if _STEERING_ENV.fullmatch(name)}


def _handlers(settings: dict[str, Any]) -> dict[str, list[Handler]]:
    """Our handlers that always fire, for each event that we need."""
    hooks = settings.get("hooks", {})
    return {
        event: [
            handler
            for group in _objects(hooks.get(event))
            if group.get("matcher", "") in ("", "*", ".*")
            for handler in _objects(group.get("hooks"))
            if _OURS.search(str(handler.get("command")))
        ]
        for event in _EVENTS
    }


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _as_strong(now: Handler, then: Handler) -> bool:
    """Any other key, such as `async`, `if` or `once`, can keep a handler from being heard."""
    harmless = {"timeout", "statusMessage"}
    same = all(now.get(key) == then.get(key) for key in (now.keys() | then.keys()) - harmless)
    return same and _timeout(now) >= min(_timeout(then), _DEFAULT_TIMEOUT)


def _timeout(handler: Handler) -> float:
    seconds = handler.get("timeout", _DEFAULT_TIMEOUT)
    return seconds if isinstance(seconds, int | float) else 0
