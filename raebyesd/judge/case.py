"""One thing to judge, as a worker is given it."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec

from raebyes.grading import MOST_BYTES
from raebyes.link import RaebyesError, find_workspace
from raebyesd.workspace import git

Patch = Annotated[bytes, msgspec.Meta(max_length=MOST_BYTES)]


class Case(msgspec.Struct, frozen=True, kw_only=True):
    repository: str
    base: str
    patch: Patch | None = None
    # With no patch. It is HEAD by default.
    head: str | None = None
    # Tests that the patch's author did not see. They count as part of the base.
    test_patch: Patch = b""
    fail_to_pass: tuple[str, ...] = ()
    # Where these are given, a test in neither list may fail.
    pass_to_pass: tuple[str, ...] | None = None
    # In the place of the base's own.
    conf: bytes | None = None
    approve: tuple[str, ...] = ()
    network: bool = False
    # Files and folders that the checks may not read.
    hide: tuple[str, ...] = ()
    timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None

    @property
    def ground(self) -> tuple[object, ...]:
        """Pinned cases that agree in this share all that is learnt of their base."""
        return self.repository, self.base, self.test_patch, self.conf, self.network, self.hide, self.timeout


def pinned(case: Case) -> Case:
    """With the repository's root, and commits for names."""
    if case.patch is not None and case.head:
        raise RaebyesError("Give a patch or a head, and not both.")
    if "\0" in f"{case.repository}{case.base}{case.head}":
        raise RaebyesError("The name of the repository or of a commit holds a NUL.")
    if not Path(case.repository).is_dir() or not (root := find_workspace(case.repository)):
        raise RaebyesError(f"{case.repository} is no folder in a git repository.")
    base, head = git.require_commit(Path(root), case.base), None
    if case.patch is None:
        head = git.require_commit(Path(root), case.head or "HEAD")
        # What the base has gained since would look like deletions. A shallow clone may know of no fork.
        base = git.maybe(Path(root), "merge-base", base, head) or base
    return msgspec.structs.replace(case, repository=root, base=base, head=head)
