"""Our simulation of Edit and Write against what the real client leaves on disk."""

from __future__ import annotations

import json
import os
from pathlib import Path

from clients import claude
from raebyes_adapters import claude_code

# The file before, then old_string, new_string and replace_all.
EDITS: dict[str, tuple[bytes | None, str, str, bool]] = {
    "plain": (b"a = 1\nb = 2\n", "a = 1", "a = 3", False),
    "absent-text": (b"a = 1\n", "z", "y", False),
    "ambiguous": (b"a\na\n", "a", "b", False),
    "all": (b"a\na\n", "a", "b", True),
    "line-deleted": (b"a = 1\nb = 2\n", "a = 1", "", False),
    "line-end-deleted": (b"a = 1  # one\nb = 2\n", "  # one", "", False),
    "all-deleted": (b"a\nb a c\na\n", "a", "", True),
    "crlf": (b"a\r\nb\r\nc\r\n", "a\nb\n", "x\ny\n", False),
    "crlf-given": (b"a\r\nb\r\nc\r\n", "a\r\nb\r\n", "x\r\n", False),
    "mostly-lf": (b"a\r\nb\nc\n", "a", "x", False),
    "mixed-added": (b"a\nb\r\nc\nd\n", "b\n", "x\ny\n", False),
    "mixed-deleted": (b"a\nb\r\nc\nd\n", "b", "", False),
    "crlf-all": (b"a\r\nb\r\na\r\n", "a", "x\ny", True),
    "bom": (b"\xef\xbb\xbfa\nb\n", "b", "x", False),
    "utf-16": ("\ufeffa\nb\n".encode("utf-16-le"), "b", "x", False),
    "latin-1": (b"# \xe9\na\n", "a", "x", False),
    "curly-in-file": ("a = \u201cx\u201d\nb\n".encode(), 'a = "x"', "c", False),
    "curly-kept": ("a = \u201cx\u201d\nb\n".encode(), 'a = "x"', 'a = "y"', False),
    "apostrophe-kept": ("a = 'it\u2019s'\n".encode(), "it's", "it's 'x'", False),
    "curly-given": (b'a = "x"\nb\n', "a = \u201cx\u201d", "c", False),
    "escape-given": ("a = '\u00e9'\n".encode(), "a = '\\u00e9'", "c", False),
    "escape-in-file": (b"a = '\\u00e9'\n", "a = '\u00e9'", "c", False),
    "dollar": (b"a\n", "a", "$& \\1", False),
    "loose-space": (b"f(a, b)\n", "f(a,b)", "g()", False),
    "created": (None, "", "a\n", False),
    "absent-file": (None, "a", "b", False),
    "blank-filled": (b"\n", "", "a\n", False),
    "not-overwritten": (b"a\n", "", "b\n", False),
}
WRITES: dict[str, tuple[bytes | None, str]] = {
    "new": (None, "a\n\u00e9\n"),
    "new-crlf": (None, "a\r\nb\r\n"),
    "over-latin-1": (b"\xe9\n", "x\n"),
    "over-crlf": (b"a\r\nb\r\n", "x\ny\n"),
    "over-bom": (b"\xef\xbb\xbfa\n", "x\n"),
    "over-utf-16": ("\ufeffa\n".encode("utf-16-le"), "x\n"),
}


def test_simulated_edits_match_the_client(tmp_path: Path) -> None:
    root = tmp_path / "files"
    root.mkdir()
    calls = {root / f"{name}.py": (claude.edit, *case) for name, case in EDITS.items()}
    calls |= {root / f"{name}.py": (claude.write, *case) for name, case in WRITES.items()}
    script, simulated = [], {}
    for path, (tool, before, *arguments) in calls.items():
        if before is not None:
            path.write_bytes(before)
        step = tool(path, *arguments)
        script += [claude.read(path), step]
        payload = {"hook_event_name": "PreToolUse", "tool_name": step["name"], "tool_input": step["input"]}
        simulated[path.name] = claude_code.parse(json.dumps(payload).encode()).edits[str(path)](before)

    claude.run(root, [*script, "Done."], {"HOME": str(tmp_path), "PATH": os.defpath})

    assert {path.name: path.read_bytes() if path.exists() else None for path in calls} == simulated
