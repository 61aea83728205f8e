"""What one file imports and exports. Patterns find it, so a file that does not parse still has its edges."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\[\s\S])*`"""
_COMMENT_OR_TEXT = re.compile(rf"(?<![\\:])//.*|(?<![^\s;,(){{}}])/\*[\s\S]*?(?:\*/|\Z)|({_QUOTED})")
_SPECIFIER = r"""["'`]([^"'`\n$]+)["'`]"""
_FROM = re.compile(
    rf"\b(import|export)\b((?:(?!\b(?:im|ex)port\b)[\w$\s{{}},*]){{0,20000}}?)\bfrom\s*{_SPECIFIER}"
)
_LOADER = r"(?:import|require|require\.resolve|requireActual|importActual)"
_WHOLE = re.compile(rf"\bimport\s*{_SPECIFIER}|\b{_LOADER}\s*\(\s*{_SPECIFIER}\s*[,)]")
_COMPUTED = re.compile(
    rf"""\b(?:{_LOADER}(?!\s*\(\s*{_SPECIFIER}\s*[,)])|import\.meta\.glob\w*|require\.context)"""
    r"""\s*(?:<[^()\n]*>)?\(\s*(?:["'`]([^"'`$*{\n]*))?"""
)
_DEFINED = re.compile(
    r"^(?:export +)?(?:(?:default|declare|abstract|async) +)*"
    r"(?:function\*?|class|const(?: +enum)?|let|var|interface|type|enum|namespace) +([\w$]+)"
    r"|^(?:module\.)?exports\.([\w$]+) *=",
    re.M,
)
_PATHLIKE = re.compile(r"""["'`]((?:<rootDir>/|[\w@~#.])[\w@~#./ -]{0,200})(?=["'`])""")
# With these, code can run or read any file of the project.
_SPAWNS = re.compile(
    r"""["'](?:node:)?(?:child_process|worker_threads|cluster|vm|execa|cross-spawn|tinyexec|shelljs|zx|"""
    r"""(?:fast-|tiny)?glob(?:by)?)["']|\b(?:readdir(?:Sync)?|Bun\.spawn\w*|Deno\.Command|new Worker)\b"""
)
_DECLARES_TEST = re.compile(r"""^\s*(?:await +)?(?:describe|it|test|suite)(?:\.\w+)*\(\s*["'`\[]""", re.M)


class Import(NamedTuple):
    specifier: str
    # Each name that it takes, with the name that it gives it. `*` takes them all.
    names: tuple[tuple[str, str], ...]
    passes_on: bool


class Facts(NamedTuple):
    imports: tuple[Import, ...]
    defines: frozenset[str]
    strings: frozenset[str]  # those that may be a path, in comments too
    guesses: frozenset[str]  # how each computed specifier starts
    spawns: bool
    declares_tests: bool
    tests_itself: bool  # as Vitest allows a source file to


def scan(text: str | None) -> Facts:
    whole = text or ""
    code = _COMMENT_OR_TEXT.sub(lambda found: found[1] or " ", whole)
    named = [
        Import(source, tuple(_names(clause)), word == "export")
        for word, clause, source in _FROM.findall(code)
    ]
    return Facts(
        imports=(*named, *(Import(a or b, (), False) for a, b in _WHOLE.findall(code))),
        defines=frozenset(a or b for a, b in _DEFINED.findall(code)),
        strings=frozenset(_PATHLIKE.findall(whole)),
        guesses=frozenset(start for _, start in _COMPUTED.findall(code)),
        spawns=text is None or bool(_SPAWNS.search(whole)),
        declares_tests=bool(_DECLARES_TEST.search(code)),
        tests_itself="import.meta.vitest" in code,
    )


def _names(clause: str) -> Iterator[tuple[str, str]]:
    if clause.split() in (["*"], ["type", "*"]):
        yield "*", "*"
    for each in clause.partition("{")[2].partition("}")[0].split(","):
        if words := each.split():
            yield words[-3] if words[-2:-1] == ["as"] and len(words) > 2 else words[-1], words[-1]
