"""Which side of the yardstick a file is on."""

from __future__ import annotations

import re

from raebyesd.languages import LANGUAGES
from raebyesd.languages.facts import Role
from raebyesd.trees import Tree

_PROSE = re.compile(
    r"\.(?:md|markdown|rst|adoc|png|jpe?g|gif|svg|ico|webp|pdf)$"
    r"|(?:^|/)(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(?:S|LOG)|HISTORY|NEWS|CODEOWNERS)(?:\.txt)?$"
    r"|^docs?/.*\.txt$|(?:^|/)\.(?:gitignore|gitattributes|editorconfig|pre-commit-config\.yaml)$"
    r"|^\.(?:github|raebyes|claude|codex|gemini|vscode|idea)/"
)


def role_of(path: str, tree: Tree) -> Role | None:
    return next(filter(None, (language.role(path, tree) for language in LANGUAGES.values())), None)


def is_yardstick(path: str, tree: Tree) -> bool:
    """Whether a file is a test module, a helper or data of the tests, or nothing but runner configuration."""
    return role_of(path, tree) in (Role.TESTS, Role.SUPPORT)


def is_prose(path: str) -> bool:
    """Whether a file outside the yardstick is for people or their tools, and not for the program."""
    return _PROSE.search(path) is not None
