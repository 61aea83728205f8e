"""Which files of a Go module are tests, which support them, and which `go test ./...` leaves out."""

from __future__ import annotations

import posixpath
import re

from raebyesd.languages.facts import Role
from raebyesd.languages.python.config import folders_above
from raebyesd.trees import Tree

MANIFEST = "go.mod"
_DATA = re.compile(r"(?:^|/)(?:testdata|__snapshots__|\.snapshots)/|\.golden(?:\.\w+)?$")
_HELPERS = re.compile(r"(?:^|/)(?:test_?(?:utils?|helpers?|support|kit|lib)|tests?)/")


def module_of(path: str, tree: Tree) -> str | None:
    """The folder of the nearest `go.mod`."""
    return next((each for each in folders_above(path) if posixpath.join(each, MANIFEST) in tree), None)


def is_vendored(path: str) -> bool:
    return "/vendor/" in f"/{path}"


def role(path: str, tree: Tree) -> Role | None:
    if is_vendored(path):
        return None
    if _DATA.search(path) and (path.endswith(".go") or module_of(path, tree) is not None):
        return Role.SUPPORT
    if path.endswith("_test.go"):
        holds_tests = re.search(
            rb"^\s*func +(?:\(.*\) *)?(?:Test(?!Main\b)|Example|Fuzz)", tree.read(path) or b"", re.M
        )
        return Role.TESTS if holds_tests else Role.SUPPORT
    if not path.endswith(".go"):
        return None
    return Role.SUPPORT if _HELPERS.search(path) else Role.SOURCE
