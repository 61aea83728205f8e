"""What one file says about other modules, found without a parse.

`import` is a keyword, so once strings and comments are out, each one is a statement. That also reads a file
that is halfway through an edit, or is written for a newer Python than ours.
"""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from raebyesd.languages.memo import Memo
from raebyesd.trees import SYMLINK, Tree

MOST_BYTES = 2_000_000
LONGEST_NAME = 300

# Atomic groups, since Python 3.11.2 matches a possessive repeat of a group wrongly.
_NOT_CODE = re.compile(
    r"""#[^\n]*+"""
    r'''|"""(?>(?:[^"\\]++|\\.|"(?!""))*)(?:"""|\Z)|"(?>(?:[^"\\\n]++|\\.)*)"?'''
    r"""|'''(?>(?:[^'\\]++|\\.|'(?!''))*)(?:'''|\Z)|'(?>(?:[^'\\\n]++|\\.)*)'?""",
    re.S,
)
_IMPORT = re.compile(r"import(?<![\w.]import)\b[ \t]*+(?:\(([\w\s,]*+)|([\w \t.,*]*+))")
_BARE_DOT = re.compile(r"\.import\b")
_FROM = re.compile(r"\bfrom\b([\w. \t]++)$")
_CHAIN = re.compile(r"(?<![\w.])\w++(?>(?:\.\w++)+)")
_DEFINITION = re.compile(r"\n(?:(?:async +)?def +|class +|type +|(?=\w++ *+(?:=|: *+\w)))(\w++)")
_NAMELIKE = re.compile(r"[\w./ -]++(?::[\w.]++)?")
_BY_NAME = re.compile(
    r"(?:import_module|__import__|import_string|run_module|importorskip)\(\s*+(?:(\w*+)\"(\d++)\"\s*+(.))?"
)
_BY_SEARCH = (
    *("spec_from_file_location", "SourceFileLoader", "run_path(", "iter_modules(", "walk_packages("),
    *("entry_points(", "resolve_name(", "import_module as ", "INSTALLED_APPS"),
)
_EXEC = re.compile(r"exec(?<![\w.]exec)\(")
_SPAWNS = (
    "subprocess",
    "pexpect",
    "pytester",
    "testdir",
    "script_runner",
    "os.system",
    "os.popen",
    "os.exec",
)


@dataclass(frozen=True, kw_only=True)
class Facts:
    """A dotted name keeps the leading dots of a relative import."""

    # Each is a module, and the names that are looked up from there, one within the other.
    imports: frozenset[tuple[str, tuple[str, ...]]] = frozenset()
    bindings: Mapping[str, tuple[str, tuple[str, ...]]] = field(default_factory=dict)
    stars: tuple[str, ...] = ()
    defines: frozenset[str] = frozenset()
    # Strings that may name a module or a file.
    strings: frozenset[str] = frozenset()
    # The known start of each computed module name.
    guesses: frozenset[str] = frozenset()
    starts_programs: bool = False
    starts_python: bool = False


_UNREAD = Facts(guesses=frozenset({""}))
_facts: Memo[Facts] = Memo(3_000_000, lambda facts: len(facts.imports) + len(facts.strings) + 20)


def facts_at(tree: Tree, path: str) -> Facts:
    entry = tree.entries[path]
    return (
        _UNREAD if entry.mode == SYMLINK else _facts.get(entry.digest, lambda: scan(tree.load(entry.digest)))
    )


def scan(content: bytes) -> Facts:
    if len(content) > MOST_BYTES:
        return _UNREAD
    code, strings = _split(_decoded(content))
    statements = list(_statements(code))
    bindings = {local: (module, names) for local, module, names, _ in statements if local != "*"}
    imports = {(module, names) for _, _, names, module in statements}
    for head, *rest in (chain.split(".") for chain in set(_CHAIN.findall(code))):
        if head in bindings:
            imports.add((bindings[head][0], (*bindings[head][1], *rest)))
    exact, guesses = _dynamic(code, strings)
    # Most single words are no module's name, whatever the project's files are called.
    lists_modules = "pytest_plugins" in code or "-m" in strings
    likely = {each for each in set(strings) if lists_modules or "." in each or ":" in each}
    return Facts(
        imports=frozenset(imports),
        bindings=bindings,
        stars=tuple(module for local, module, _, _ in statements if local == "*"),
        defines=frozenset(_DEFINITION.findall(code)),
        strings=frozenset(exact | set(filter(_NAMELIKE.fullmatch, likely))),
        guesses=frozenset(guesses),
        starts_programs=any(word in code for word in _SPAWNS),
        starts_python="sys.executable" in code,
    )


def _decoded(content: bytes) -> str:
    try:
        text = content.decode(tokenize.detect_encoding(io.BytesIO(content).readline)[0], "replace")
    except (SyntaxError, UnicodeError, LookupError):
        text = content.decode("utf-8-sig", "replace")
    return "\n" + text.replace("\r\n", "\n").replace("\r", "\n")


def _split(text: str) -> tuple[str, list[str]]:
    """The code with no comments, and with each string's index in the list in place of its text."""
    strings: list[str] = []

    def take(found: re.Match[str]) -> str:
        if (literal := found[0])[0] == "#":
            return ""
        strings.append(literal.strip("\"'") if len(literal) <= LONGEST_NAME else "")
        return f'"{len(strings) - 1}"'

    return _BARE_DOT.sub(". import", _NOT_CODE.sub(take, text).replace("\\\n", " ")), strings


def _statements(code: str) -> Iterator[tuple[str, str, tuple[str, ...], str]]:
    """The name that is bound, the module and name that it stands for, and the module that is imported."""
    for found in _IMPORT.finditer(code):
        source = _FROM.search(code[max(0, found.start() - LONGEST_NAME) : found.start()].rpartition("\n")[2])
        for words in filter(None, map(str.split, (found[1] or found[2] or "").split(","))):
            name, local = words[0], words[-1]
            if source:
                module = "".join(source[1].split())
                yield local, module, () if name == "*" else (name,), module
            elif len(words) > 1:
                yield local, name, (), name
            else:
                top = name.partition(".")[0]
                yield top, top, (), name


def _dynamic(code: str, strings: list[str]) -> tuple[set[str], set[str]]:
    """The names that are imported by a call: those that are spelled out, and the starts of the others."""
    exact: set[str] = set()
    guesses = {""} if any(word in code for word in _BY_SEARCH) or _EXEC.search(code) else set()
    for prefix, index, following in _BY_NAME.findall(code):
        name = strings[int(index)] if index else ""
        if following in (",", ")") and "f" not in prefix.lower() and not name.startswith("."):
            exact.add(name)
        else:
            # A relative name goes by the call's second argument, which may be any package.
            guesses.add("" if name.startswith(".") else re.split(r"[{%]", name)[0])
    return exact, guesses
