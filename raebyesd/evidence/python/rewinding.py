"""The old code that turns a loaded module back into the baseline's, with no more of it run than needed."""

from __future__ import annotations

import ast
from collections import defaultdict

from raebyesd.evidence.python.diff import Def, Sheet, Unit, tip

_FUTURE = "from __future__ import annotations\n"


def steps(sheet: Sheet) -> list[tuple[str, str, list[str]]]:
    """Each is a class's name or none, old code for that place, and the members that the old class lacked."""
    dirty = {name for unit in (*sheet.added, *sheet.removed) if not unit.owner for name in unit.names}
    classes = {unit.node.name for unit in sheet.new if isinstance(unit.node, ast.ClassDef)}
    found = []
    for unit in (each for each in sheet.old if not each.owner and not each.names & classes):
        derived = isinstance(unit.node, ast.Assign | ast.AnnAssign) and dirty & set(map(tip, unit.walk()))
        if unit.names & dirty or derived:
            dirty |= unit.names
            found.append(("", _FUTURE + ast.unparse(unit.node), list[str]()))
    changed: dict[str, set[str]] = defaultdict(set)
    for unit in (each for each in (*sheet.added, *sheet.removed) if each.owner in classes):
        changed[unit.owner] |= unit.names
    for owner, names in changed.items():
        if members := [each for each in sheet.old if each.owner == owner]:
            found.append(_of_class(owner, names, members))
    return found


def _of_class(owner: str, names: set[str], members: list[Unit]) -> tuple[str, str, list[str]]:
    kept = [each.node for each in members if each.names & names and isinstance(each.node, Def | ast.Assign)]
    header = ast.parse(f"class {owner}: pass").body[0]
    assert isinstance(header, ast.ClassDef)
    header.body += kept
    return owner, _FUTURE + ast.unparse(header), sorted(names.difference(*(each.names for each in members)))
