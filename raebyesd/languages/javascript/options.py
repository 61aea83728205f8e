"""The options that bear on what a run proves, from a config file or from a command line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node, Parser

from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.javascript import syntax
from raebyesd.languages.memo import Memo
from raebyesd.trees import Tree

Options = dict[str, tuple[str, ...]]
COMPUTED = "\0"  # starts a value that is not written out

_MEANINGS = {
    "include": "include testMatch spec",
    "includeRegex": "testRegex",
    "folders": "roots dir root rootDir",
    "filter": "testPathPattern testPathPatterns",
    "exclude": "exclude ignore",
    "excludeRegex": "testPathIgnorePatterns modulePathIgnorePatterns",
    "names": "testNamePattern testSkipPattern testOnly grep fgrep invert t g f",
    "subset": "shard testShard changed onlyChanged changedSince lastCommit onlyFailures project",
    "alias": "alias moduleNameMapper",
    "setup": "setupFiles setupFilesAfterEnv globalSetup globalTeardown require file import r",
    "retry": "retry retries",
    "empty": "passWithNoTests",
    "update": "update updateSnapshot testUpdateSnapshots u",
    "forgive": "dryRun passOnFailingTestSuite listTests collectOnly showConfig",
    "errors": "dangerouslyIgnoreUnhandledErrors",
    "results": "testResultsProcessor testRunner runner",
    "projects": "projects workspace",
    "recursive": "recursive",
    "config": "config c",
}
_KEYS = {key: meaning for meaning, keys in _MEANINGS.items() for key in keys.split()}
_SWITCHES = {
    *(
        "recursive",
        "invert",
        "update",
        "updateSnapshot",
        "u",
        "testUpdateSnapshots",
        "passWithNoTests",
        "dryRun",
    ),
    *(
        "passOnFailingTestSuite",
        "listTests",
        "showConfig",
        "testOnly",
        "changed",
        "onlyChanged",
        "lastCommit",
    ),
    *("onlyFailures", "dangerouslyIgnoreUnhandledErrors", "collectOnly"),
}
_TAKES_A_VALUE = re.compile(
    r"R|w|s|ui|env|loader|pool|mode|slow|jobs|j|extension|experimentalLoader|conditions|environment"
    r"|.*(?:[rR]eporters?|[tT]imeout|Workers|Destination|Concurrency|File|Directory|Options?|Provider)"
)
_WORD = re.compile(r"(?!tests?$)[\w%-]+")
_SECTIONS = {"test", "resolve", "projects", "workspace", "jest", "mocha"}
_files: Memo[Options] = Memo(2000, lambda _: 1)


def _camel(word: str) -> str:
    return re.sub(r"-(\w)", lambda found: found[1].upper(), word)


def of_command(words: Sequence[str]) -> Options:
    """Words that are no option's value are under `paths`."""
    found: dict[str, list[str]] = defaultdict(list)
    waiting = list(reversed(words))
    while waiting:
        word = waiting.pop()
        flag, given, value = word.lstrip("-").partition("=")
        key = _camel(flag)
        if not word.startswith("-"):
            found["paths"].append(word)
            continue
        takes = (key in _KEYS and key not in _SWITCHES) or _TAKES_A_VALUE.fullmatch(key)
        following = waiting[-1] if waiting and not given else "-"
        # After a flag that is not known, a plain word is more likely its value than a file.
        if not following.startswith("-") and (takes or (key not in _KEYS and _WORD.fullmatch(following))):
            value = waiting.pop()
        if key in _KEYS and value != "false":
            found[_KEYS[key]].append(value or key)
    return {key: tuple(each) for key, each in found.items()}


def of_file(tree: Tree, path: str, section: str = "") -> Options:
    if path not in tree:
        return {}
    return _files.get(
        (path, tree.entries[path].digest, section), lambda: _read(tree.content(path), path, section)
    )


def _read(content: bytes, path: str, section: str) -> Options:
    content = content.removeprefix(b"\xef\xbb\xbf")
    if path.endswith((".yml", ".yaml")):
        pairs = list(_yaml(content.decode(errors="replace")))
    else:
        code = content if path.endswith(("js", "ts")) else b"(" + content + b"\n)"
        pairs = list(_pairs(Parser(syntax.grammar(path)).parse(code).root_node, path, section))
    found: dict[str, list[str]] = defaultdict(list)
    for key, values in pairs:
        found[_KEYS[key]] += (value for value in values if value not in ("false", "0"))
    return {key: tuple(each) for key, each in found.items() if each}


def _yaml(written: str) -> Iterator[tuple[str, list[str]]]:
    """Mocha's options are flat, so a value is a scalar or a list of them."""
    for key, value in re.findall(r"^([\w-]+):(.*(?:\n\s*- .*)*)", written, re.M):
        items = re.split(r"\n\s*- |[\"'], *", re.sub(r" #.*", "", value).strip(" \r[]"))
        if _camel(key) in _KEYS:
            yield _camel(key), [each.strip(" \r'\"") for each in items if each.strip()]


def _pairs(root: Node, path: str, section: str) -> Iterator[tuple[str, list[str]]]:
    stack: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while stack:
        node, above = stack.pop()
        shorthand = node.type == "shorthand_property_identifier"
        if node.type == "pair" or shorthand:
            key = _camel(syntax.key(syntax.field(node, "key") or node))
            # Vite's own `root` and `include` concern the build.
            ours = section in above if section else "vite" not in path or above or key in _SECTIONS
            if key in _KEYS and ours and len(key) > 1:
                yield key, _values(syntax.field(node, "value") or node, key)
            if key not in _SECTIONS:
                continue
            above = (*above, key)
        stack += ((each, above) for each in reversed(node.named_children))


def _values(node: Node, key: str) -> list[str]:
    node = syntax.bare(node)
    if _KEYS[key] == "projects":
        return [key]
    if node.type == "array":
        return [value for each in parts(node) for value in _values(each, key)]
    if node.type == "object" and _KEYS[key] == "alias" and not re.search(r"\bfind\b", text(node)):
        return [" ".join(re.sub("['\"]", "", text(each)).split()) for each in parts(node)]
    if node.type in ("string", "number", "true", "false") or syntax.string(node) is not None:
        return [syntax.key(node)]
    return [COMPUTED + re.sub(r"[\s'\",]", "", text(node))]
