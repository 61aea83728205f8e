"""Changes that are too large for the rules to read while a hook or a commit waits. A verdict reads any."""

from __future__ import annotations

from itertools import accumulate

from raebyesd.languages.suffixes import CODE
from raebyesd.trees import Change

MOST_BYTES = 1_000_000  # in the lines of code that a change adds or removes


def is_bulky(change: Change) -> bool:
    sizes = (_size(change, path) for path in change.paths if path.endswith(CODE))
    return any(total > MOST_BYTES for total in accumulate(sizes))


def _size(change: Change, path: str) -> int:
    old, new = (set(tree.head(path, 2 * MOST_BYTES).splitlines()) for tree in (change.before, change.after))
    return sum(map(len, old ^ new))
