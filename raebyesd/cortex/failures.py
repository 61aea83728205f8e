"""Reads a failure as its runner worded it: the places in its trace, and the two values that differed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from raebyesd.checks.model import Result
from raebyesd.runs.tally import file_of
from raebyesd.trees import Tree

LONGEST_LINE = 1000

_SUFFIX = r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|cs|swift|c|cc|cpp|h|vue|svelte)"
_PLACE = re.compile(rf'File "(.+)", line (\d{{1,9}})|([^():\'"]+{_SUFFIX})(?:\?[^:]*)?[:(](\d{{1,9}})')
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|site-packages|dist-packages|vendor|\.cargo|pkg/mod)/")

# The first that fits is used. These say which value is which.
_NAMED = [
    r"^\s*Expected(?: \w+)?: (?P<expected>.+)\n\s*Received(?: \w+)?: (?P<actual>.+)",
    r"^\s*expected *: (?P<expected>.+)\n\s*actual *: (?P<actual>.+)",
    r"Obtained: (?P<actual>.+)\n\s*Expected: (?P<expected>.+)",
    r"^\s*(?:ACTUAL|x): (?P<actual>.+(?:\n {2,}.+)*?)\n\s*(?:DESIRED|y): (?P<expected>.+(?:\n {2,}.+)*)",
    r"^\s*\[left\]: +(?P<actual>.+)\n\s*\[right\]: (?P<expected>.+)",
    r"^Expected:\n(?P<expected>(?: .*\n)+)Got:\n(?P<actual>(?: .*\n?)+)",
    r"^got:\n(?P<actual>[\s\S]*?)^want:\n(?P<expected>[\s\S]*)",
    r"expected: ?<(?P<expected>.*)> but was: ?<(?P<actual>.*)>",
    r"\b(?:[Ee]xpected|[Ww]ant(?:ed)?):? (?P<expected>.+?),? (?:but )?(?:got|was|received):? (?P<actual>.+)",
    r"(?:\b[Gg]ot:?| =|\breturned) (?P<actual>.+?)[,;]? (?:want(?:ed)?|expected):? (?P<expected>.+)",
    r"expected (?P<actual>.+) to (?:(?:deeply |strictly )?equal|be) (?P<expected>.+)",
]
# These give only a left and a right.
_SIDED = [
    r"^assert (?P<actual>.+?) (?:==|is(?! not)) (?P<expected>.+)",
    r"^assert (?P<actual>.+?) (?P<expected>(?:[<>]=?|!=|is not|not in|in) .+)",
    r"left == right.*\n\s*left: `?(?P<actual>.+?)`?,?\n\s*right: `?(?P<expected>.+?)(?:`.*)?$",
    r"\A(?:\w+ differ: )?(?P<actual>.+?) != (?P<expected>.+?)(?: : .*)?$",
]


class Place(NamedTuple):
    path: str
    line: int


class Values(NamedTuple):
    expected: str
    actual: str


def places(result: Result, tree: Tree) -> list[Place]:
    """Those in the project's own files, the innermost first."""
    found = []
    for text in (result.trace, result.message):
        named = list(_named_in(text))
        if any(each.path.endswith(".py") for each in named):
            named.reverse()  # Python alone prints the innermost last
        for written, line in named:
            if path := _in_tree(written, posixpath.dirname(file_of(result.origin)), tree):
                found.append(Place(path, line))
    return found


def _named_in(text: str) -> Iterator[Place]:
    for line in text.splitlines():
        # A compiler's advice points away from the fault.
        if not re.match(r"\s*(?:note|help):", line) and (found := _PLACE.search(line[:LONGEST_LINE])):
            path, number = filter(None, found.groups())
            path = re.sub(r"^.*panicked at |^\s*(?:at |--> |\u276f |E  +)?(?:async )?", "", path).strip()
            yield Place(unquote(path) if "file:" in line else path, int(number))


def _in_tree(written: str, folder: str, tree: Tree) -> str:
    """A runner may name a file from the test's folder, from its package's, or by its name alone."""
    if _FOREIGN.search(written) or written.startswith("/"):
        return ""
    for start in (folder * ("/" not in written.removeprefix("./")), ""):
        if (path := posixpath.normpath(posixpath.join(start, written))) in tree:
            return path
    ends = [path for path in tree.entries if path.endswith(f"/{written}")]
    ends = [path for path in ends if folder.startswith(path.removesuffix(written))] or ends
    return ends[0] if len(ends) == 1 else ""


def values(result: Result, statement: str) -> Values | None:
    """`statement` is the assertion as written. It can show that the expected value is on the left."""
    for text in (result.trace, result.message):
        text = "\n".join(line[:LONGEST_LINE] for line in text.splitlines()[:40])
        if found := next(filter(None, (re.search(each, text, re.M) for each in _NAMED)), None):
            return _values(found)
    message = result.message.removeprefix("AssertionError: ")[: 4 * LONGEST_LINE]
    if not (found := next(filter(None, (re.search(each, message, re.M) for each in _SIDED)), None)):
        return None
    right, left = _values(found)
    reversible = found.re.pattern != _SIDED[1]
    return (
        Values(left, right) if reversible and _expects_first(statement, left, right) else Values(right, left)
    )


def _values(found: re.Match[str]) -> Values:
    return Values(" ".join(found["expected"].split()), " ".join(found["actual"].split()))


def _expects_first(statement: str, left: str, right: str) -> bool:
    first = re.sub(r"^(?:assert |[\w.]*assert\w*!?\()", "", statement).replace('"', "'")
    if re.match(r"(?:self\.)?(?:expect|want)\w*\s*(?:,|==)", first):
        return True
    literal = left.replace('"', "'")
    return left != right and bool(re.match(rf"(?:vec!)?{re.escape(literal)}\s*(?:,|==|is )", first))
