"""Rust, with its inline tests and doctests."""

from raebyesd.languages.facts import NOTHING_SEEN, Survey
from raebyesd.languages.rust.doctests import origin_of
from raebyesd.languages.rust.layout import CONFIGS, MANIFEST, package_of, role
from raebyesd.trees import Change

__all__ = ["origin_of", "role", "survey"]


def survey(change: Change) -> Survey:
    def is_ours(path: str) -> bool:
        builds = path.lower().endswith("makefile") and package_of(path, change.after) is not None
        return builds or path.endswith((".rs", MANIFEST, *CONFIGS))

    if not any(map(is_ours, change.paths)):
        return NOTHING_SEEN
    from raebyesd.languages.grammar import changes, native
    from raebyesd.languages.rust.dialect import RUST

    return native.with_set_up_apart(changes.survey(RUST, change))
