from __future__ import annotations

import pytest

from raebyes_adapters import loose, texts

FILE = "def test():\n    total = add(1, 2)\n    assert total == 3\n    assert add(0, 0) == 0\n"
LAST = "    assert add(0, 0) == 0\n"
BLOCK = "total = add(1, 2)\n    assert total == 4\n    assert add(0, 0) == 0"

# The old piece, the new one, and the file after. None if the edit is refused.
GEMINI = {
    "exact": (LAST, "", FILE.removesuffix(LAST)),
    "twice": ("assert", "", None),
    "indentation": (
        "total = add(1, 2)\nassert total == 3",
        "if x:\n    y",
        f"def test():\n    if x:\n        y\n{LAST}",
    ),
    "blanks": ("assert total==3", "pass", FILE.replace("assert total == 3", "pass")),
    "commas": ("assert add(0,0)==0", "pass", FILE.replace(LAST, "    pass\n")),
    "typo": ("    asert add(0, 0) == 0\n", "    pass", FILE.replace(LAST, "    pass\n")),
    "last-line-end": (LAST, "    pass", FILE.replace(LAST, "    pass\n")),
    "too-far": ("assert sub(5, 5) == 9", "pass", None),
}
OPENCODE = {
    "exact": (LAST, "", FILE.removesuffix(LAST)),
    "twice": ("assert", "", None),
    "indentation": ("total = add(1, 2)\nassert total == 3\n", "pass", f"def test():\npass\n{LAST}"),
    "blanks": ("total  ==\t3", "total", FILE.replace(" == 3", "")),
    "anchors": (BLOCK, "    pass", "def test():\n    pass\n"),
    "escapes": ("== 3\\n    assert", "and", FILE.replace("== 3\n    assert", "and")),
    "too-far": ("assert add(0,0)==0", "pass", None),
}
CASES = [
    pytest.param(replacer, *case, id=f"{replacer.__name__}-{name}")
    for replacer, table in ((loose.as_gemini, GEMINI), (loose.as_opencode, OPENCODE))
    for name, case in table.items()
]


@pytest.mark.parametrize(("replacer", "old", "new", "after"), CASES)
def test_a_replacement(replacer: texts.Replacer, old: str, new: str, after: str | None) -> None:
    assert replacer(FILE, old, new, False) == after

    def saved(text: str) -> bytes:
        return f"\ufeff# é\n{text}".replace("\n", "\r\n").encode()

    assert texts.edit(replacer, old, new, False, saved(FILE)) == saved(after or FILE)


def test_no_old_piece_starts_a_file_and_overwrites_none() -> None:
    assert [texts.edit(texts.exactly, "", "new", False, each) for each in (None, b"old")] == [b"new", b"old"]


def test_a_legacy_encoding_survives() -> None:
    assert texts.edit(texts.exactly, "a", "b", True, b"\xe9 a a") == b"\xe9 b b"
