"""Holds an attestation against a key and the tree at hand."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.attestation import envelope, keys, statement
from raebyesd.attestation.envelope import Rejected
from raebyesd.attestation.statement import Statement
from raebyesd.trees import Entry, Tree, digest_of
from raebyesd.turns.governance import PINNED
from raebyesd.workspace import git
from raebyesd.workspace.files import Files
from raebyesd.workspace.ignore import as_judged
from raebyesd.workspace.store import Store

MOST_BYTES = 64 << 20


def checked(file: Path, key: Path, root: Path, head: str | None) -> Statement:
    """Against the commit `head`, or else the files as they are. Raises `Rejected`."""
    with file.open("rb") as stream:
        if len(content := stream.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise RaebyesError(f"{file} is larger than {MOST_BYTES >> 20} MB.")
    stated = statement.parsed(envelope.opened(content, keys.public(key)))
    tree = (
        _committed(root, head) if head else _on_disk(root, PINNED if stated.predicate.by == "daemon" else ())
    )
    # No tree can hold its own attestation, and the key may have come with it.
    own, its_key = (os.path.relpath(each.parent.resolve() / each.name, root) for each in (file, key))
    extras: list[tuple[str, ...]] = [(), (own,), (its_key,), (own, its_key)]
    if not any(tree.with_entries(dict.fromkeys(each)).hash == stated.tree_hash for each in extras):
        raise Rejected(f"The signature holds, but for another tree than {head or 'the files here'}.")
    return stated


def _committed(root: Path, revision: str) -> Tree:
    with git.objects(root) as load:
        tree = as_judged(git.commit_tree(root, git.require_commit(root, revision), load))
        return tree.with_entries(
            {path: Entry(mode, digest_of(load(blob))) for path, (mode, blob) in tree.entries.items()}
        )


def _on_disk(root: Path, pinned: Collection[str]) -> Tree:
    with tempfile.TemporaryDirectory(prefix="raebyes-") as folder, closing(Store(Path(folder))) as store:
        files = Files(root, store, {})
        files.pin(pinned)
        return files.learn_rules().tree
