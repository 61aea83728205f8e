from __future__ import annotations

import codecs
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes_adapters import ADAPTERS, jsonfile, splice
from raebyes_adapters.hookfile import HookFile

HOOKED = {name: each.hooks for name, each in ADAPTERS.items() if each.hooks}
FILES = {name: hooks for name, hooks in HOOKED.items() if isinstance(hooks, HookFile)}

STRICT = [
    "",
    " \n",
    "{}",
    "{\n}\n",
    '{"version": 1}',
    '{\n  "version": 1\n}\n',
    '{\n  "SECTION": {},\n  "version": 1\n}\n',
    '{\n\t"SECTION": {\n\t\t"EVENT": [ ]\n\t}\n}',
    '{"a":"} // \\"","SECTION":{"EVENT":[{"command":"./audit.sh"}]},"z":[1,2.50,{"\\u00e9":null}]}',
    '{\n    "nom": "Zoë",\n\n    "SECTION": {\n        "Other": [],\n        "EVENT": [\n'
    '            { "matcher": "x", "hooks": [{ "command": "./audit.sh" }] }\n        ]\n    }\n}\n\n',
]
COMMENTED = [
    "// nothing yet",
    '// top\n{\n  /* "SECTION": {} */\n  "url": "http://x" // why  \n} // end\n',
    '{\n  "SECTION": { // none\n    "EVENT": [\n      // later\n    ],\n  },\n}\n',
    '{ "a": 1 // one\n}',
    '{ "a": 1 /* one */ , /* two */ }',
]


def samples(hooks: HookFile) -> list[bytes]:
    texts = [*STRICT, *(COMMENTED if hooks.comments else ())]
    texts = [
        each.replace("SECTION", hooks.section).replace("EVENT", next(iter(hooks.entries))) for each in texts
    ]
    plain = [each.encode() for each in texts]
    return [*plain, *(codecs.BOM_UTF8 + each.replace(b"\n", b"\r\n") for each in plain)]


def is_within(part: bytes, whole: bytes) -> bool:
    rest = iter(whole)
    return all(byte in rest for byte in part)


@pytest.mark.parametrize("client", HOOKED)
def test_a_file_that_we_began_goes_again(client: str) -> None:
    hooks = HOOKED[client]
    installed = hooks.install(None)
    assert all(hooks.commands(installed).values())
    assert not any(hooks.commands(None).values())
    assert hooks.install(installed) == installed
    assert hooks.remove(installed) is None
    assert hooks.weakens(installed, None)
    assert not hooks.weakens(installed, installed.replace(b"  ", b"\t").replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("client", FILES)
def test_a_persons_file_comes_back_byte_for_byte(client: str) -> None:
    hooks = FILES[client]
    for original in samples(hooks):
        installed = hooks.install(original)
        assert is_within(original, installed)
        assert all(len(lines) == 1 for lines in hooks.commands(installed).values()), installed
        assert b"\r\n" not in original or installed.count(b"\n") == installed.count(b"\r\n")
        assert hooks.install(installed) == installed
        assert hooks.remove(installed) == original
        assert hooks.remove(original) == original


@pytest.mark.parametrize("client", FILES)
def test_later_edits_outlive_the_removal(client: str) -> None:
    hooks, theirs = FILES[client], {"command": "./audit.sh"}
    event = list(hooks.entries)[-1]
    edited = splice.put(splice.append(hooks.install(None), [hooks.section, event], theirs), ["theme"], "dark")
    left = jsonfile.load("", hooks.remove(edited))
    assert left == {hooks.section: {event: [theirs]}, "theme": "dark"} | (
        {"version": 1} if hooks.versioned else {}
    )


def test_a_handler_and_a_comment_beside_ours_stay() -> None:
    hooks = FILES["gemini-cli"]
    edited = splice.append(hooks.install(None), ["hooks", "AfterTool", 0, "hooks"], {"command": "./audit.sh"})
    left = hooks.remove(edited.replace(b'"BeforeTool": [', b'"BeforeTool": [ // mine'))
    assert left and b"// mine" in left and b"raebyes" not in left
    kept = {"BeforeTool": [], "AfterTool": [{"hooks": [{"command": "./audit.sh"}]}]}
    assert jsonfile.load("", left, comments=True) == {"hooks": kept}


KEYS = st.sampled_from(["a", "b", "é", "//", '"'])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=3), VALUES, st.sampled_from([None, 0, 4, "\t"]))
def test_drop_undoes_append(document: dict[str, object], value: object, indent: int | str | None) -> None:
    original = json.dumps(document, indent=indent, ensure_ascii=False).encode()
    spliced = splice.append(original, ["new", "list"], value)
    assert json.loads(spliced) == document | {"new": {"list": [value]}}
    assert splice.drop(spliced, ["new", "list", 0]) == original


@pytest.mark.parametrize("client", FILES)
@pytest.mark.parametrize("broken", [b"{", b"[]", b"\xff", b'{"a": /* never closed'])
def test_a_broken_file_is_refused_by_name(client: str, broken: bytes) -> None:
    for operation in (FILES[client].install, FILES[client].remove):
        with pytest.raises(ValueError, match=FILES[client].path):
            operation(broken)


def test_a_plugin_that_is_not_ours_is_left_alone() -> None:
    with pytest.raises(ValueError, match="not RAEBYES's"):
        HOOKED["opencode"].install(b"export default {}")
    assert HOOKED["opencode"].remove(b"export default {}") == b"export default {}"


@pytest.mark.parametrize(
    ("client", "path", "off", "on"),
    [
        ("codex", ".codex/config.toml", "[features]\nhooks = false", "[features]\nhooks = true"),
        ("gemini-cli", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', '{"hooksConfig": {}}'),
        ("gemini-cli", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["raebyes"]}}', "{} // x"),
        ("copilot-cli", ".github/copilot/settings.local.json", '{"disableAllHooks": true}', '{"model": "m"}'),
        ("antigravity", ".agents/hooks.json", '{"raebyes": {"enabled": false}}', '{"x": {"enabled": false}}'),
    ],
)
def test_off_switches(client: str, path: str, off: str, on: str) -> None:
    assert ADAPTERS[client].disarms(path, None, off.encode())
    assert not ADAPTERS[client].disarms(path, None, on.encode())
    assert not ADAPTERS[client].disarms(path, off.encode(), off.encode() + b"\n")


@pytest.mark.parametrize("client", FILES)
@pytest.mark.parametrize("program", [None, "exit 1", "kill -9 $$"], ids=["missing", "broken", "killed"])
def test_a_missing_or_broken_raebyes_refuses_nothing(
    client: str, program: str | None, tmp_path: Path
) -> None:
    (tmp_path / "cat").symlink_to(shutil.which("cat") or "")
    if program:
        (tmp_path / "raebyes").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "raebyes").chmod(0o755)
    for line in {
        line for lines in FILES[client].commands(FILES[client].install(None)).values() for line in lines
    }:
        payload = ADAPTERS[client].sample("/repo")
        done = subprocess.run(
            ["/bin/sh", "-c", line], input=payload, env={"PATH": str(tmp_path)}, capture_output=True
        )
        # These two go on after any exit code but 2.
        assert done.returncode != 2 if client in ("cursor", "windsurf") else done.returncode == 0
        assert json.loads(done.stdout or "{}").keys() <= ({"systemMessage"} if program else set())
