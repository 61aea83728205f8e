"""The fields of the plain records that tests use as rows."""

from __future__ import annotations

from collections.abc import Mapping

from raebyesd.languages.python.suites import Suite
from raebyesd.languages.terms import Term, callee_of
from raebyesd.languages.values import named_arguments


def fields_of(record: Term, classes: Mapping[Term, Suite]) -> dict[str, Term] | None:
    """The fields that a call fills in. None if it builds no record."""
    if record.op != "call":
        return None
    maker = record.args[0]
    if callee_of(record) == "types.SimpleNamespace":
        names = []
    elif callee_of(maker) == "collections.namedtuple" and len(maker.args) > 2:
        header = maker.args[2]
        names = [each.text for each in header.args] or header.text.replace(",", " ").split()
    elif maker in classes and classes[maker].chunk.words & {"dataclass", "NamedTuple"}:
        statements = (each for member in classes[maker].chunk.members for each in member.block.args)
        names = [each.args[0].text for each in statements if each.op == "declare"]
    else:
        return None
    return named_arguments(record.args[1:], *names)
