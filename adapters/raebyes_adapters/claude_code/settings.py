"""Our hooks in Claude Code's settings, and the settings that would silence them."""

from __future__ import annotations

import json
import re
from typing import Any

from raebyes_adapters import jsonfile
from raebyes_adapters.hookfile import PATIENCE, HookFile, grouped, guarded

_PATH = ".claude/settings.json"
_HANDLER = {"type": "command", "command": guarded("claude-code")}
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse"),
    *("PostToolUseFailure", "ConfigChange", "Stop", "SessionEnd"),
)

# Settings pass these to every hook. They can wrap it, cap its holds, or pick another program or store.
_STEERING_ENV = re.compile(
    r"CLAUDE_CODE_(SIMPLE|SAFE_MODE|SHELL_PREFIX|STOP_HOOK_BLOCK_CAP)|PATH|HOME|XDG_STATE_HOME|RAEBYES_\w+"
)

# One value of the wrong type makes the client pass over the whole file. These are the keys in common use.
_TYPES = {"permissions": dict, "env": dict, "sandbox": dict, "model": str, "disableAllHooks": bool}


def _validate(settings: dict[str, Any]) -> None:
    for key, kind in _TYPES.items():
        if key in settings and not isinstance(settings[key], kind):
            raise ValueError(f'{_PATH}: "{key}" has a value of the wrong type')


HOOKS = HookFile(
    client="claude-code",
    path=_PATH,
    # Other clients that read this file would not wait so long by themselves.
    entries=dict.fromkeys(_EVENTS, grouped(_HANDLER)) | {"Stop": grouped(_HANDLER | {"timeout": PATIENCE})},
    comments=False,
    validate=_validate,
)


def steering(data: bytes | None) -> list[str]:
    env = jsonfile.as_loaded(data).get("env")
    pairs = env.items() if isinstance(env, dict) else ()
    return [f'"{name}": {json.dumps(value)}' for name, value in pairs if _STEERING_ENV.fullmatch(name)]
