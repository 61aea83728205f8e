from __future__ import annotations

import difflib
from collections.abc import Callable

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes_adapters import calls
from raebyes_adapters.patches import PatchError, parse

FILE = b"def a():\n    x = 1\n\ndef b():\n    x = 1\n"

# The file before, the hunks, and the file after.
UPDATES = {
    "first-match": (FILE, "@@\n-    x = 1\n+    x = 2", FILE.replace(b"1", b"2", 1)),
    "anchored": (FILE, "@@ def b():\n-    x = 1\n+    x = 2", FILE[:-2] + b"2\n"),
    "at-the-end": (FILE, "@@\n-    x = 1\n+    x = 2\n*** End of File", FILE[:-2] + b"2\n"),
    "two-hunks": (FILE, "@@\n-    x = 1\n+    x = 2\n@@\n-    x = 1\n+    x = 2", FILE.replace(b"1", b"2")),
    "no-marker": (FILE, " def a():\n-    x = 1", FILE.replace(b"    x = 1\n", b"", 1)),
    "bare-blank-context": (FILE, "@@\n-    x = 1\n\n def b():", FILE.replace(b"    x = 1\n", b"", 1)),
    "blank-after-the-end": (FILE, "@@\n def b():\n-    x = 1\n", FILE[:-10]),
    "no-context": (FILE, "@@ def a():\n+y = 2", FILE + b"y = 2\n"),
    "other-indentation": (FILE, "@@\n-x = 1  \n+    x = 2", FILE.replace(b"1", b"2", 1)),
    "typography": ("a \u2013 \u201cé\u201d\n".encode(), '@@\n-a - "é"\n+b', b"b\n"),
    "no-last-line-end": (b"a\nb", "@@\n-a\n+c", b"c\nb\n"),
    "crlf": (b"a\r\nb\r\n", "@@\n a\n-b\n+c", b"a\r\nc\r\n"),
    "form-feed": (b"a\x0cb\nc\n", "@@\n-c\n+d", b"a\x0cb\nd\n"),
}


def apply(patch: str, read: Callable[[str], bytes | None]) -> dict[str, bytes | None]:
    """The new bytes of each path, or None where it goes."""
    files: dict[str, bytes | None] = {}
    for each in parse(patch):
        result = each.result(files[each.path] if each.path in files else read(each.path))
        files[each.path] = None
        files[each.target] = result
    return files


def wrapped(body: str) -> str:
    return f"*** Begin Patch\n{body}\n*** End Patch\n"


@pytest.mark.parametrize("name", UPDATES)
def test_an_update(name: str) -> None:
    before, hunks, after = UPDATES[name]
    assert apply(wrapped(f"*** Update File: é f.py\n{hunks}"), {"é f.py": before}.get) == {"é f.py": after}


SEVERAL = wrapped(
    "*** Add File: new.py\n+a\n+\n*** Delete File: gone.py\n"
    "*** Update File: old.py\n*** Move to: moved.py\n@@\n-a\n+b\n*** Update File: moved.py\n@@\n-b\n+c"
)


@pytest.mark.parametrize(
    "text", [SEVERAL, SEVERAL.replace("\n", "\r\n"), f"<<'EOF'\n{SEVERAL}EOF\n"], ids=range(3)
)
def test_several_files(text: str) -> None:
    files = apply(text, {"gone.py": b"", "old.py": b"a\n"}.get)
    assert files == {"new.py": b"a\n\n", "gone.py": None, "old.py": None, "moved.py": b"c\n"}


def test_a_move_is_simulated_from_its_source() -> None:
    event = calls.patched(calls.origin("s", "/r"), SEVERAL)
    assert event.moves == {"/r/moved.py": "/r/old.py"}
    results = {path: simulation(b"a\n") for path, simulation in event.edits.items()}
    assert results == {"/r/new.py": b"a\n\n", "/r/gone.py": None, "/r/old.py": None, "/r/moved.py": b"c\n"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "begins with"),
        ("*** Begin Patch\n*** Delete File: f", "ends with"),
        (wrapped(""), "names no file"),
        (wrapped("*** Add File: g\nno plus"), "Line 3"),
        (wrapped("*** Update File: f\n@@\n?"), "Line 4"),
        (wrapped("*** Delete File: absent"), "no file absent"),
        (wrapped("*** Update File: f\n@@\n-z"), "f does not have these lines"),
        (wrapped("*** Update File: f\n@@ -1,3 +1,3 @@\n-z"), "Leave out line numbers"),
        (wrapped("*** Update File: f\n@@\n-3|z"), "Leave out line numbers"),
        (wrapped("*** Add File: g\nx = 1"), "A new file has only"),
        (wrapped("*** Update File: f\n@@\n-def b():\n@@\n-def a():"), "in this order"),
    ],
)
def test_a_bad_patch_names_its_fault(text: str, cause: str) -> None:
    with pytest.raises(PatchError, match=cause):
        apply(text, {"f": FILE}.get)


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("apply_patch <<'EOF'\nPATCHEOF", ["/r/f"]),
        ("cd 'my dir' && applypatch <<EOF && pytest\nPATCHEOF\nls", ["/r/my dir/f"]),
        ("cat > notes.md <<'EOF'\nPATCHEOF", []),
        ("git checkout f; apply_patch <<'EOF'\nPATCHEOF", []),
    ],
)
def test_a_patch_in_a_shell_line(line: str, paths: list[str]) -> None:
    command = line.replace("PATCH", wrapped("*** Delete File: f"))
    event = calls.shell("command")(calls.origin("s", "/r"), {"command": command})
    assert (event.kind, event.cwd, event.text, list(event.edits)) == ("shell", "/r", command, paths)


LINES = st.lists(st.sampled_from(["a", " a", "", "+b", "@@", "*** End of File"]), min_size=1, max_size=8)


@settings(derandomize=True, max_examples=150, database=None, deadline=None)
@given(LINES, LINES)
def test_a_whole_files_diff_gives_the_new_file(old: list[str], new: list[str]) -> None:
    hunk = [line[0] + line[2:] for line in difflib.ndiff(old, new) if line[0] != "?"]
    before, after = ("".join(f"{line}\n" for line in each).encode() for each in (old, new))
    assert apply(wrapped("\n".join(["*** Update File: f", "@@", *hunk])), lambda _: before) == {"f": after}
