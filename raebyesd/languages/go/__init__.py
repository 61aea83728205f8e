"""Go, with `go test` and testify."""

from raebyesd.languages.facts import NOTHING_SEEN, Survey
from raebyesd.languages.go.layout import MANIFEST, module_of, role
from raebyesd.trees import Change

__all__ = ["role", "survey"]


def survey(change: Change) -> Survey:
    def is_ours(path: str) -> bool:
        builds = path.lower().endswith("makefile") and module_of(path, change.after) is not None
        return builds or path.endswith((".go", MANIFEST))

    if not any(map(is_ours, change.paths)):
        return NOTHING_SEEN
    from raebyesd.languages.go.dialect import GO
    from raebyesd.languages.grammar import changes, native

    return native.with_set_up_apart(changes.survey(GO, change))
