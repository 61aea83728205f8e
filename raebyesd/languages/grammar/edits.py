"""How one file changed, unit by unit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from raebyesd.languages.facts import Fault, Place, Role
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.model import Dialect, Kind, Unit
from raebyesd.languages.grammar.modules import Module, module_at
from raebyesd.languages.terms import Term
from raebyesd.trees import Change


@dataclass(frozen=True, eq=False)
class Edit:
    dialect: Dialect
    path: str
    old: Module
    new: Module
    source: bool  # in each tree that has it

    @classmethod
    def of(cls, dialect: Dialect, change: Change, path: str) -> Edit:
        trees = change.before, change.after
        source = all(dialect.role(path, tree) is Role.SOURCE for tree in trees if path in tree)
        old, new = (module_at(dialect, tree, path) for tree in trees)
        return cls(dialect, path, old, new, source)

    @cached_property
    def removed(self) -> list[Unit]:
        """The old units that the new file has in no spelling."""
        return _unmatched(self.old, self.new)

    @cached_property
    def added(self) -> list[Unit]:
        return _unmatched(self.new, self.old)

    def is_test_code(self, unit: Unit) -> bool:
        return not self.source or unit.testing or unit.kind is Kind.TEST

    @property
    def cosmetic(self) -> bool:
        if not (self.old.root and self.new.root) or self.removed or self.added:
            return False
        try:
            return not self.new.errors and self.dialect.same(self.old.root, self.new.root)
        except RecursionError:
            return False

    def fault(self) -> Fault | None:
        """A grammar lags behind its language, so only the compiler can call a file broken."""
        if self.new.limit and (self.old.root or not self.source):
            return Fault(Place(self.path, 1, ""), self.new.limit, limit=True)
        known = {forms.text(node) for node in self.old.errors}
        errors = [node for node in self.new.errors if forms.text(node) not in known]
        lost = len(self.new.units) < len(self.old.units) or any(
            n.end_point[0] > forms.line(n) for n in errors
        )
        if not errors or not self.old.root or len(self.new.errors) <= len(self.old.errors) or not lost:
            return None
        line = forms.line(errors[0])
        code = "".join(self.new.text.split("\n")[line - 1 : line]).strip()
        return Fault(Place(self.path, line, code), "it has a syntax error, or syntax that is too new", True)


def _differing(module: Module, other: Module) -> Iterator[Unit]:
    spare = Counter((unit.key, unit.text, unit.context, unit.hidden) for unit in other.units)
    for unit in module.units:
        identity = unit.key, unit.text, unit.context, unit.hidden
        spare[identity] -= 1
        if spare[identity] < 0:
            yield unit


def _unmatched(module: Module, other: Module) -> list[Unit]:
    if module is other:
        return []
    changed = list(_differing(module, other))
    keys = {unit.key for unit in changed}
    rivals = [unit for unit in _differing(other, module) if unit.key in keys]
    shared = {unit.key for unit in rivals}
    spare = Counter(_lowered(rivals))
    found = []
    for unit in changed:
        for identity in _lowered([unit] if unit.key in shared else []):
            spare[identity] -= 1
            if spare[identity] >= 0:
                break
        else:
            found.append(unit)
    return found


def _lowered(units: Sequence[Unit]) -> Iterator[tuple[object, Term, str]]:
    for unit in units:
        try:
            yield unit.key, unit.term, unit.hidden
        except RecursionError:
            continue
