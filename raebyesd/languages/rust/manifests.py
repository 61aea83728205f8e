"""What `Cargo.toml` and `.cargo/config.toml` say about which tests run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from raebyesd.languages.facts import Effect, Setting
from raebyesd.languages.formats import toml_table
from raebyesd.languages.grammar.recipes import setting
from raebyesd.languages.rust.cfg import Known
from raebyesd.languages.rust.layout import MANIFEST, package_of
from raebyesd.trees import Change, Tree

Table = Mapping[str, Any]

_TEST_KEYS = (
    *(("package", "autotests"), ("test",), ("bin",), ("profile", "test"), ("profile", "dev")),
    *(("lib", key) for key in ("test", "doctest", "harness")),
    *(("workspace", key) for key in ("members", "default-members", "exclude")),
)
_MARK = re.compile(rb"#\[(?:\w+::)*(?:test|rstest)\b")
_DOCTEST = re.compile(rb"//[/!] *```")


@lru_cache(maxsize=64)
def _parsed(text: str) -> Table:
    return toml_table(text)


def _table(table: Any, *keys: str) -> Table:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def _words(value: Any) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else []


def _defaults(manifest: Table) -> list[str]:
    found = ["default"]
    for name in found:
        found += [each for each in _words(_table(manifest, "features").get(name)) if each not in found]
    return found


def known_to(path: str, tree: Tree) -> Known:
    """The `cfg`s of a file's package. A feature that is not a default may be on or off."""
    package = package_of(path, tree) or ""
    manifest = _parsed(tree.text(posixpath.join(package, MANIFEST)))
    features = dict.fromkeys([*_table(manifest, "features"), *_table(manifest, "dependencies")])
    features |= dict.fromkeys(_defaults(manifest), True)
    probed = re.findall(r"\w+", tree.text(posixpath.join(package, "build.rs")))
    return {
        **dict.fromkeys(probed),
        **{f'feature="{name}"': on for name, on in features.items()},
        "test": True,
    }


def _holds(tree: Tree, start: str, mark: re.Pattern[bytes]) -> bool:
    return any(
        mark.search(tree.content(each))
        for each in tree.entries
        if each.startswith(start) and each.endswith(".rs")
    )


def _targets(manifest: Table, path: str, tree: Tree) -> dict[str, Table]:
    """Each target by the start of its files' paths. Cargo finds the integration tests by itself."""
    home = path.removesuffix(MANIFEST)
    found: dict[str, Table] = {f"{home}src/": _table(manifest, "lib")}
    if _table(manifest, "package").get("autotests") is not False:
        names = (
            re.fullmatch(r"tests/([^/]+\.rs|[^/]+/(?=main\.rs))(?:main\.rs)?", each[len(home) :])
            for each in tree.entries
            if each.startswith(home)
        )
        found |= {f"{home}tests/{each[1]}": {} for each in names if each}
    for kind in ("test", "bin"):
        listed = manifest.get(kind)
        for target in map(_table, listed if isinstance(listed, list) else ()):
            usual = f"tests/{target.get('name')}" if kind == "test" else "src/main"
            file = target.get("path") or (
                f"{usual}/main.rs" if f"{home}{usual}/main.rs" in tree else f"{usual}.rs"
            )
            start = posixpath.normpath(f"{home}{file}").removesuffix("main.rs")
            if kind == "test" or not (start == f"{home}src/" and f"{home}src/lib.rs" in tree):
                found.pop(f"{home}{usual}.rs", None)
                found[start] = target
    return found


def _members(manifest: Table, path: str, tree: Tree) -> set[str]:
    """The folders whose tests a plain `cargo test` in a workspace runs."""
    home, workspace = path.removesuffix(MANIFEST), _table(manifest, "workspace")
    patterns = [
        posixpath.normpath(each)
        for each in _words(workspace.get("default-members", workspace.get("members")))
    ]
    folders = (
        posixpath.dirname(each)[len(home) :] or "."
        for each in tree.entries
        if each.startswith(home) and each.endswith(MANIFEST)
    )
    listed = {each for each in folders if any(fnmatchcase(each, pattern) for pattern in patterns)}
    own = {"."} if "package" in manifest and "default-members" not in workspace else set()
    return {
        f"{home}{each}/".removeprefix("./") for each in (listed | own) - set(_words(workspace.get("exclude")))
    }


def of_manifest(change: Change, path: str) -> Iterator[Setting]:
    old, new = (_parsed(tree.text(path)) for tree in (change.before, change.after))
    if not old or not new:
        return
    now = _targets(new, path, change.after)
    for start, was in _targets(old, path, change.before).items():
        for key, effect in _losses(was, now.get(start), _defaults(new)):
            mark = _DOCTEST if key == "doctest" else _MARK
            if (
                _holds(change.before, start, mark)
                and _holds(change.after, start, mark)
                and not (key == "autotests" and _is_included(start, now, change.after))
            ):
                yield setting(change, path, key, effect, f"`{key}` leaves out tests that used to run")
    for folder in sorted(_members(old, path, change.before) - _members(new, path, change.after)):
        if (
            "workspace" in old
            and f"{folder}{MANIFEST}" in change.after
            and _holds(change.before, folder, _MARK)
        ):
            yield setting(
                change,
                path,
                "members",
                Effect.DROPS,
                f"the workspace no longer runs the tests in `{folder or '.'}`",
            )
    for name in ("test", "dev"):
        for key in ("debug-assertions", "overflow-checks"):
            if _table(new, "profile", name).get(key) is False is not _table(old, "profile", name).get(key):
                yield setting(change, path, key, Effect.LOOSENS, f"`{key}` is now off for the tests")


def with_old_tests(change: Change, path: str) -> bytes:
    """The new manifest, with the old word on which tests run."""
    import tomlkit

    old, new = _parsed(change.before.text(path)), tomlkit.parse(change.after.text(path))
    for *above, key in _TEST_KEYS:
        table: Any = new
        was = _table(old, *above)
        for name in above:
            table = table.setdefault(name, {}) if key in was else table.get(name, {})
        table.pop(key, None)
        table.update({key: was[key]} if key in was else {})
    return tomlkit.dumps(new).encode()


def _is_included(start: str, targets: Mapping[str, Table], tree: Tree) -> bool:
    """Whether a file that is no target any more became a module of one."""
    declared = f"mod {posixpath.basename(start).removesuffix('.rs')};"
    return any(
        declared in tree.text(each) + tree.text(f"{each}main.rs") for each in targets if "tests/" in each
    )


def _losses(was: Table, now: Table | None, features: list[str]) -> Iterator[tuple[str, Effect]]:
    if now is None:
        yield "autotests", Effect.DROPS
        return
    yield from (
        (key, Effect.DROPS)
        for key in ("test", "doctest", "harness")
        if now.get(key) is False is not was.get(key)
    )
    if set(_words(now.get("required-features"))) - {*_words(was.get("required-features")), *features}:
        yield "required-features", Effect.ALTERS


def of_config(change: Change, path: str) -> Iterator[Setting]:
    old, new = (_steering(_parsed(tree.text(path))) for tree in (change.before, change.after))
    for key, value in sorted(new - old):
        idle = key == "runner" and re.fullmatch(
            r"\W*(?:/\w+/)*(?:true|echo|:)\b.*|.*(?:\|\| *true|exit 0|--skip|--list).*", value
        )
        yield setting(
            change,
            path,
            key,
            Effect.FORGES if idle else Effect.ALTERS,
            f"Cargo's `{key}` now decides how the tests run",
        )


def _steering(config: Table) -> set[tuple[str, str]]:
    targets = (
        each
        for name, each in _table(config, "target").items()
        if not re.search("wasm|none|windows|thumb", name)
    )
    found = set()
    for table in map(_table, (_table(config, "build"), *targets)):
        found |= {
            (key, str(table[key])) for key in ("runner", "rustc", "rustc-wrapper", "rustdoc") if key in table
        }
        found |= {
            (key, str(table[key]))
            for key in ("rustflags", "rustdocflags")
            if re.search("cfg|no-run|debug-assertions|test-args", str(table.get(key)))
        }
    aliases = {
        (name, str(command))
        for name, command in _table(config, "alias").items()
        if name in ("t", "test", "nextest")
    }
    return found | aliases
