"""From a specifier to files: relative paths, a tsconfig's paths, and the packages of a workspace."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from raebyesd.imports.readers.texts import JAVASCRIPT, beside
from raebyesd.paths import folders_up
from raebyesd.trees import Tree

PACKAGE = "package.json"
_STEERS = re.compile(r"(?:^|/)(?:package\.json|[tj]sconfig[\w.-]*\.json|\.mocharc\.\w+|jest\.config\.json)$")
_LOOSE_JSON = re.compile(r'("(?:[^"\\]|\\.)*")|//.*|/\*[\s\S]*?\*/|,(?=(?:\s|//.*\n)*[}\]])')
_BUILT = re.compile(r"^(?:\./)?(?:dist|lib|build|out)/(?:(?:esm?|cjs|types|src)/)?")
_SUFFIX = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_BUILTINS = frozenset(
    re.findall(
        r"\w+",
        """assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel
        dns events fs http http2 https inspector module net os path perf_hooks process punycode querystring
        readline repl stream string_decoder timers tls tty url util v8 vm worker_threads zlib""",
    )
)


def steers(path: str) -> bool:
    return _STEERS.search(path) is not None


def _table(value: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        yield from (
            leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(each)
        )


def _mapped(table: Mapping[str, Any], name: str) -> Iterator[str]:
    """The targets of every pattern that fits, under any condition."""
    for pattern, targets in table.items():
        head, star, tail = pattern.partition("*")
        if name == pattern or (star and name.startswith(head) and name.endswith(tail)):
            yield from (
                each.replace("*", name[len(head) : len(name) - len(tail)]) for each in _leaves(targets)
            )


def _split(specifier: str) -> tuple[str, str]:
    """A package's name, and the path inside it."""
    parts, count = specifier.split("/"), 2 if specifier.startswith("@") else 1
    return "/".join(parts[:count]), "/".join(parts[count:])


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._json = {path: self._read(path) for path in sorted(filter(steers, tree.entries))}
        manifests = {path: each for path, each in self._json.items() if posixpath.basename(path) == PACKAGE}
        self._packages = {str(each.get("name")): path for path, each in manifests.items()}
        groups = (group for each in manifests.values() for key, group in each.items() if "ependencies" in key)
        self._external = _BUILTINS.union(*map(_table, groups)) - self._packages.keys()
        self._in_folder = cache(self._find)
        self._aliases = cache(self._aliases_above)

    def _read(self, path: str) -> Mapping[str, Any]:
        try:
            return _table(json.loads(_LOOSE_JSON.sub(lambda found: found[1] or "", self._tree.text(path))))
        except (ValueError, RecursionError):
            return {}

    def files(self, specifier: str, importer: str) -> list[str]:
        return self._in_folder(specifier.partition("?")[0], posixpath.dirname(importer))

    def is_external(self, specifier: str) -> bool:
        name = _split(specifier)[0]
        return (
            name.startswith(("node:", "bun:")) or name in self._external or f"@types/{name}" in self._external
        )

    def _find(self, specifier: str, folder: str) -> list[str]:
        here = posixpath.join(folder, PACKAGE)
        if specifier.startswith("."):
            return self.at(beside(here, specifier))
        targets = [
            beside(base, each) for base, paths in self._aliases(here) for each in _mapped(paths, specifier)
        ]
        for manifest in (posixpath.join(each, PACKAGE) for each in folders_up(here)):
            mapped = _mapped(_table(self._json.get(manifest), "imports"), specifier)
            targets += (target for each in mapped for target in _built_or_source(manifest, each))
        name, inside = _split(specifier)
        targets += self._entries(self._packages[name], inside) if name in self._packages else ()
        return list(dict.fromkeys(file for each in targets for file in self.at(each)))

    def at(self, path: str) -> list[str]:
        """Every file that one tool or another takes for this path."""
        stem = _SUFFIX.sub("", path)
        ends = (*JAVASCRIPT, ".d.ts")
        files = [each for each in dict.fromkeys(stem + end for end in ends) if each in self._tree]
        if files:
            return files
        manifest = posixpath.normpath(f"{path}/{PACKAGE}")
        mains = (
            [_SUFFIX.sub("", each) for each in self._entries(manifest, "")] if manifest in self._json else []
        )
        stems = dict.fromkeys([posixpath.normpath(f"{path}/index"), *mains])
        return [each + end for each in stems for end in ends if each + end in self._tree]

    def _entries(self, manifest: str, inside: str) -> list[str]:
        package = self._json[manifest]
        targets = list(_mapped(_table(package, "exports"), f"./{inside}" if inside else "."))
        if inside:
            targets = targets or [inside, f"src/{inside}"]
        elif not targets:
            keys = (
                "source",
                "module",
                "main",
                *(() if "." in "".join(_table(package, "exports")) else ["exports"]),
            )
            targets = [each for key in keys for each in _leaves(package.get(key))] or ["index", "src/index"]
        return [target for each in targets for target in _built_or_source(manifest, each)]

    def _aliases_above(self, path: str) -> list[tuple[str, Mapping[str, Any]]]:
        """The nearest configs' patterns, each with a path in the folder that they start from."""
        for folder in folders_up(path):
            configs = [each for each in self._json if posixpath.dirname(each) == folder and "sconfig" in each]
            if configs:
                return [alias for each in configs for alias in self._aliases_of(each)]
        return []

    def _aliases_of(self, config: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        chain = [config]
        for each in chain:
            parents = (
                beside(each, name).removesuffix(".json") + ".json"
                for name in _leaves(self._json[each].get("extends"))
            )
            chain += [parent for parent in parents if parent in self._json and parent not in chain]
        options = {each: _table(self._json[each], "compilerOptions") for each in chain}
        bases = [
            beside(each, str(own["baseUrl"])) + "/_" for each, own in options.items() if "baseUrl" in own
        ]
        yield from [
            ((*bases, each)[0], _table(own, "paths")) for each, own in options.items() if "paths" in own
        ][:1]
        yield from ((base, {"*": "*"}) for base in bases[:1])


def _built_or_source(manifest: str, target: str) -> tuple[str, str]:
    """What a build writes is seldom in the tree, and its source is."""
    return beside(manifest, target), beside(manifest, _BUILT.sub("src/", target))
