"""JavaScript and TypeScript facts, from tree-sitter: node:test, Vitest, Jest, Mocha and Chai.

The parser and the rest are imported only once a file needs them.
"""

from __future__ import annotations

from collections.abc import Sequence

from raebyesd.languages.facts import NOTHING_SEEN, Survey
from raebyesd.languages.javascript.layout import is_ours, role
from raebyesd.trees import Change, Tree

__all__ = ["origin_of", "role", "survey"]


def survey(change: Change) -> Survey:
    if not any(map(is_ours, change.paths)):
        return NOTHING_SEEN
    from raebyesd.languages.grammar import changes
    from raebyesd.languages.javascript.dialect import DIALECT

    return changes.survey(DIALECT, change)


def origin_of(path: str, content: bytes, titles: Sequence[str], line: int) -> tuple[str, int]:
    """The id and the line of the test that ran under these titles. One that is not found keeps its own."""
    from raebyesd.languages.grammar.modules import module_at
    from raebyesd.languages.grammar.stage import id_of
    from raebyesd.languages.javascript.dialect import DIALECT
    from raebyesd.languages.javascript.titles import written_as

    unit = written_as(module_at(DIALECT, Tree.of({path: content}), path).tests, titles, line)
    return (id_of(path, unit), unit.line) if unit else ("::".join((path, *titles)), line)
