from __future__ import annotations

import codecs
import json
from collections.abc import Callable
from typing import Any

import pytest

from raebyes_adapters.claude_code import ADAPTER
from raebyes_adapters.claude_code.settings import HOOKS

install, disarms = HOOKS.install, ADAPTER.disarms
INSTALLED = install(None)
CONFIG, LOCAL = ADAPTER.files
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./audit.sh"}]}

Change = Callable[[dict[str, Any]], object]


def changed(change: Change) -> bytes:
    settings = json.loads(INSTALLED)
    change(settings)
    return json.dumps(settings).encode()


def stop_handler(settings: dict[str, Any]) -> dict[str, Any]:
    return settings["hooks"]["Stop"][0]["hooks"][0]


def test_only_the_events_that_we_use_are_installed() -> None:
    hooks = json.loads(INSTALLED)["hooks"]
    assert list(hooks) == [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PermissionRequest",
        "PostToolUse",
        "PostToolUseFailure",
        "ConfigChange",
        "Stop",
        "SessionEnd",
    ]
    assert "raebyes hook claude-code" in hooks["Stop"][0]["hooks"][0]["command"]
    assert not any("matcher" in group for groups in hooks.values() for group in groups)


def test_what_is_there_keeps_its_place() -> None:
    before = {"model": "opus", "hooks": {"PreToolUse": [THEIRS]}, "env": {"NAME": "Zoë"}}
    merged = install(json.dumps(before, ensure_ascii=False).encode())
    after = json.loads(merged)
    assert list(after) == list(before)
    assert after["hooks"]["PreToolUse"][0] == THEIRS
    assert "Zoë".encode() in merged


@pytest.mark.parametrize("indent", [b"\t", b"    "])
def test_the_layout_is_kept(indent: bytes) -> None:
    start = codecs.BOM_UTF8 + b"{\r\n" + indent + b'"model": "opus"'
    merged = install(start + b"\r\n}\r\n")
    assert merged.startswith(start + b",\r\n" + indent + b'"hooks": {\r\n')
    assert merged.count(b"\n") == merged.count(b"\r\n")


@pytest.mark.parametrize(
    "current",
    [
        INSTALLED,
        json.dumps(json.loads(INSTALLED)).encode(),
        INSTALLED.replace(b"raebyes hook", b"uv run raebyes hook"),
    ],
    ids=["as-written", "reformatted", "adapted"],
)
def test_a_second_install_changes_nothing(current: bytes) -> None:
    assert install(current) == current


def test_a_narrowed_matcher_is_filled_in() -> None:
    mended = json.loads(install(changed(lambda s: s["hooks"]["PreToolUse"][0].update(matcher="Edit"))))
    assert [group.get("matcher") for group in mended["hooks"]["PreToolUse"]] == ["Edit", None]


@pytest.mark.parametrize(
    ("current", "cause"),
    [
        (b'{"a": 1,}', "not valid JSON.*line 1"),
        (b"// note\n{}", "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        (b"[]", "JSON object"),
        (b'{"hooks": []}', '"hooks"'),
        (b'{"hooks": {"Stop": {}}}', '"hooks.Stop"'),
    ],
)
def test_a_file_that_the_client_cannot_read_is_refused(current: bytes, cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        install(current)


DISARMING: dict[str, Change] = {
    "hooks-removed": lambda s: s.pop("hooks"),
    "event-removed": lambda s: s["hooks"].pop("Stop"),
    "matcher-narrowed": lambda s: s["hooks"]["PreToolUse"][0].update(matcher="Edit"),
    "matcher-added": lambda s: s["hooks"]["SessionStart"][0].update(matcher="resume"),
    "silenced": lambda s: stop_handler(s).update(command="raebyes hook claude-code >/dev/null"),
    "timeout-cut": lambda s: stop_handler(s).update(timeout=1),
    "not-awaited": lambda s: stop_handler(s).update({"async": True}),
    "switched-off": lambda s: s.update(disableAllHooks=True),
    "holds-capped": lambda s: s.update(env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "0"}),
    "wrapped": lambda s: s.update(env={"CLAUDE_CODE_SHELL_PREFIX": "true"}),
    "made-invalid": lambda s: s.update(model=3),
}
HARMLESS: dict[str, Change] = {
    "reformatted": lambda s: None,
    "permission-saved": lambda s: s.update(permissions={"allow": ["Bash(git tag *)"]}),
    "their-hook-added": lambda s: s["hooks"]["PreToolUse"].insert(0, THEIRS),
    "matcher-widened": lambda s: s["hooks"]["PreToolUse"][0].update(matcher="*"),
    "matcher-as-pattern": lambda s: s["hooks"]["PreToolUse"][0].update(matcher=".*"),
    "timeout-raised": lambda s: stop_handler(s).update(timeout=3600),
    "variable-set": lambda s: s.update(env={"DEBUG": "1"}),
    "switched-on": lambda s: s.update(disableAllHooks=False),
}


@pytest.mark.parametrize("name", DISARMING)
def test_a_change_that_disarms(name: str) -> None:
    assert disarms(CONFIG, INSTALLED, changed(DISARMING[name]))


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change(name: str) -> None:
    assert not disarms(CONFIG, INSTALLED, changed(HARMLESS[name]))


@pytest.mark.parametrize("after", [None, b"", INSTALLED + b","], ids=["deleted", "emptied", "broken"])
def test_losing_the_file_disarms(after: bytes | None) -> None:
    assert disarms(CONFIG, INSTALLED, after)


def test_installing_disarms_nothing() -> None:
    assert not disarms(CONFIG, None, INSTALLED)


def test_local_settings_disarm_only_by_a_switch() -> None:
    off, saved = b'{"disableAllHooks": true}', b'{"permissions": {"allow": ["Bash(ls)"]}}'
    assert disarms(LOCAL, None, off)
    assert not disarms(LOCAL, None, saved)
    assert not disarms(LOCAL, off, None)
    assert not disarms(LOCAL, saved, b"{")
