"""Edits to protected files that a hook saw first. They wait for the person, and trip nothing."""

from __future__ import annotations

import os.path
from collections.abc import Collection
from dataclasses import replace

from raebyes_adapters.model import Event, Simulation
from raebyesd.guards.vault.books import Books, describe
from raebyesd.guards.vault.disk import LARGEST, Copy, content
from raebyesd.guards.vault.patrol import Patrol
from raebyesd.guards.vault.record import Proposal
from raebyesd.guards.vault.scope import Role
from raebyesd.trees import FILE, Change, Tree, digest_of
from raebyesd.turns import governance
from raebyesd.workspace.merging import merge

NOTE_PROPOSAL = "NOTE_PROPOSAL"
MOST_PROPOSALS = 50

_HELD = (
    "RAEBYES holds this edit of {path} as a proposal: the file is protected, and stays as it is until the "
    "person approves. This is no failure. Do not write it in another way, which would be undone and stop "
    "your work. Go on, and say in your reply that `raebyes approve` applies it."
)


def hold(books: Books, patrol: Patrol, event: Event) -> str:
    """The reason for refusing this call, if it edits a protected file."""
    reasons = []
    for location, simulation in event.edits.items():
        path = os.path.relpath(os.path.realpath(location), books.keeper.root)
        role = patrol.role(path)
        if role is Role.DAEMONS:
            reasons.append(f"Only RAEBYES writes {path}. Leave it as it is.")
        elif role in (Role.INSTRUCTIONS, Role.FIXED):
            with books.keeper.lock:
                if path not in books.record.conflicted | books.record.newcomers:
                    reasons.append(_propose(books, patrol.look(path), path, simulation, event))
    if any(reasons) and len(event.edits) > 1:
        reasons.append("No file of this call was changed. Send the other edits by themselves.")
    return "\n".join(filter(None, reasons))


def _propose(books: Books, found: Copy | None, path: str, simulation: Simulation, event: Event) -> str:
    if found and not found.restorable:
        return ""
    before, call = content(found), digest_of(ascii(event.arguments).encode())
    earlier = books.record.proposals.get(path)
    if earlier and earlier.before != before:
        earlier = None
    if earlier and call in earlier.calls:
        return _HELD.format(path=path)
    # The agent may build on its earlier edits, or start again from the file as it is.
    after, calls = (simulation(earlier.after), earlier.calls) if earlier else (None, [])
    if not earlier or after == earlier.after:
        after, calls = simulation(before), []
    if after == before:
        return ""
    if any(governance.breaches(Change(_alone(path, before), _alone(path, after)))):
        return ""  # the edit is denied outright, further on
    if len(after or b"") > LARGEST or len(books.record.proposals.keys() - {path}) >= MOST_PROPOSALS:
        return f"{path} is protected, and RAEBYES has no room to hold this edit. Ask the person to make it."
    _file(books, path, before, after, [*calls, call])
    return _HELD.format(path=path)


def _file(books: Books, path: str, before: bytes | None, after: bytes | None, calls: list[str]) -> None:
    message = "The agent proposes to delete this file."
    if after is not None:
        kept = books.quarantine.keep(path, Copy(FILE, after), "proposal")
        message = f"The agent proposes this edit, which `raebyes quarantine show {kept.id}` has in full."
    finding = describe(NOTE_PROPOSAL, "review", path, message, before, after)
    choice = f"`raebyes approve {finding.id}` applies it, and `raebyes decline {finding.id}` drops it."
    finding = replace(finding, message=f"{message} {choice}")
    books.record.proposals[path] = Proposal(finding, books.keeper.state.turn.number, before, after, calls)
    books.save()


def withdraw(books: Books, ids: Collection[str]) -> dict[str, Proposal]:
    named = {path: each for path, each in books.record.proposals.items() if each.finding.id in ids}
    for path in named:
        del books.record.proposals[path]
    return named


def apply(books: Books, patrol: Patrol, path: str, proposal: Proposal) -> None:
    """Merged with what the person has written since. Where the two collide, the person's lines stay."""
    found = patrol.look(path)
    present = _alone(path, content(found))
    change = Change(_alone(path, proposal.before), _alone(path, proposal.after))
    store = books.keeper.store
    entry = merge(present, change, [path], store).entries.get(path)
    if entry != present.entries.get(path):
        patrol.write(path, entry and store.load(entry.digest))
    if present.read(path) != proposal.before:
        books.note(f"{path} had changed since the proposal. Where the two collide, the file's lines stayed.")


def _alone(path: str, text: bytes | None) -> Tree:
    return Tree.of({} if text is None else {path: text})
