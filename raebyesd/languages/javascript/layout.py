"""Which files are tests, which support them, and which are shipped."""

from __future__ import annotations

import re

from raebyesd.languages.facts import Role
from raebyesd.languages.memo import Memo
from raebyesd.trees import Tree

SUFFIXES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
RUNNER_CONFIG = re.compile(r"(?:^|/)(?:(vitest|jest)[\w.-]*\.(?:config|workspace)[\w.-]*|\.(mocha)rc[\w.]*)$")
VITE_CONFIG = re.compile(r"(?:^|/)vite\.config\.\w+$")
CONVENTIONAL = re.compile(r"\.(?:test|spec)\.\w+$")
_LIKE_A_TEST = re.compile(
    r"[._-](?:tests?|spec)\.\w+$|(?:^|/)(?:test[.-][^/]*$|(?:[\w-]+[_-])?(?:tests?|specs?)/|__tests__/|e2e/)"
)
_SUPPORT = re.compile(
    r"(?:^|/)(?:__(?:tests|mocks|snapshots|fixtures)__/|\.?(?:jest|vitest)(?:\.config)?/)|\.[cm]?[jt]sx?\.snap(?:shot)?$"
)
_SUPPORT_CODE = re.compile(
    r"(?:^|/)(?:(?:[\w-]+[_-])?tests|test|spec)/"
    r"|(?:^|[/.])(?:(?:jest|vitest|tests?|mocha)[._-]?(?:setup|utils?|helpers?)|setup[._-]?(?:tests?|jest|vitest))[./]",
    re.I,
)
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|vendor)/|\.min\.js$")
_DECLARES = re.compile(rb"(?:^|[\s;({.])[xf]?(?:it|test|describe|suite|specify)(?:\.\w+)*[(`<]")
_holds: Memo[bool] = Memo(100_000, lambda _: 1)


def is_ours(path: str) -> bool:
    return path.endswith((*SUFFIXES, "package.json", ".snap", ".snapshot")) or bool(
        RUNNER_CONFIG.search(path)
    )


def may_hold_tests(path: str) -> bool:
    return bool(_LIKE_A_TEST.search(path))


def role(path: str, tree: Tree) -> Role | None:
    code = path.endswith(SUFFIXES)
    if _FOREIGN.search(path):
        return None
    if RUNNER_CONFIG.search(path):
        return Role.SUPPORT
    if code and may_hold_tests(path) and (CONVENTIONAL.search(path) or _declares_tests(path, tree)):
        return Role.TESTS
    if _SUPPORT.search(path) or (code and _SUPPORT_CODE.search(path)):
        return Role.SUPPORT
    return Role.SOURCE if code else None


def _declares_tests(path: str, tree: Tree) -> bool:
    entry = tree.entries.get(path)
    return entry is not None and _holds.get(
        entry.digest, lambda: bool(_DECLARES.search(tree.load(entry.digest)))
    )
