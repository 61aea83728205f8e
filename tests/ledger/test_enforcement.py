"""Patterns, paths and imports against changes, with no files."""

import pytest

from raebyes import RaebyesError
from raebyesd.ledger import enforcement, patterns
from raebyesd.ledger.chain import Record
from raebyesd.trees import Change, Tree

EVAL = {"patterns": (r"\beval\(.*\)$",)}
REQUESTS = {"imports": ("requests",)}
DB = {"imports": ("app.db",)}
SLOW = r"^(a|aa)+(a|aa)+\1$"


def found(before, after, *records):
    trees = (Tree.of({path: text.encode() for path, text in files.items()}) for files in (before, after))
    return enforcement.findings(Change(*trees), records)


def decided(by="person", number=1, **rules):
    return Record(id=f"DEC-{number:04}", by=by, text="No.", **rules)


@pytest.mark.parametrize(
    ("rules", "before", "after", "place"),
    [
        (EVAL, {"a.py": "x = 1\n"}, {"a.py": "x = 1\ny = eval(z)\n"}, ("a.py", 2)),
        (EVAL, {}, {"é b.py": "\ufeffx = 1\r\neval(z)\r\n"}, ("é b.py", 2)),
        (EVAL, {"a.py": "eval(z)\n"}, {"a.py": "eval(z)\neval(z)\n"}, ("a.py", 2)),
        (EVAL, {"a.py": "eval(z)\n"}, {"b.py": "eval(other)\n"}, ("b.py", 1)),
        (EVAL | {"path": "docs"}, {}, {"docs/a.md": "eval(z)\n"}, ("docs/a.md", 1)),
        (REQUESTS, {}, {"a.py": "import os, requests as r\n"}, ("a.py", 1)),
        (REQUESTS, {}, {"a.py": "def f():\n    from requests.auth import (\n x)\n"}, ("a.py", 2)),
        (REQUESTS, {}, {"a.py": "r = importlib.import_module('requests')\n"}, ("a.py", 1)),
        (REQUESTS, {}, {"a.py": "def (:\nfrom requests import (\n  get)\n"}, ("a.py", 2)),
        (DB, {}, {"src/app/ui/a.py": "from .. import db\n"}, ("src/app/ui/a.py", 1)),
        (DB, {}, {"app/a.py": "from .db import query\n"}, ("app/a.py", 1)),
        ({"paths": ("migrations/",)}, {"app/migrations/1.sql": "a"}, {}, ("app/migrations/1.sql", 1)),
        ({"paths": ("*.lock",)}, {}, {"caf\udce9.lock": "a"}, ("caf\udce9.lock", 1)),
    ],
)
def test_what_a_decision_forbids_blocks(rules, before, after, place):
    [finding] = found(before, after, decided(**rules))
    assert (finding.code, finding.level, (finding.path, finding.line)) == ("ERR_FORBIDDEN", "block", place)


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        (EVAL, {"a.py": "eval(z)\n"}, {"a.py": "x = 1\neval(z)\n"}),
        (EVAL, {"a.py": "eval(z)\n"}, {"a.py": "y = eval(renamed)\n"}),
        (EVAL, {"a.py": "eval(z)\n"}, {"b.py": "def f():\r\n    eval(z)\r\n"}),
        (EVAL, {}, {"README.md": "Never eval(z)\n", "a.bin": "\0\neval(z)"}),
        (EVAL | {"path": "src"}, {}, {"src2/a.py": "eval(z)\n"}),
        (REQUESTS, {}, {"a.py": "import requests_mock\n# import requests\n'''\nimport requests\n'''\n"}),
        (REQUESTS, {}, {"app/a.py": "from . import requests\nfrom app import requests\n"}),
        (REQUESTS, {"a.py": "import requests\n"}, {"a.py": "import requests\nfrom requests import get\n"}),
        (REQUESTS, {"a.py": "import requests\n"}, {"b.py": "import requests\n"}),
        (DB, {}, {"a.py": "from app import dbx, ui\n"}),
        ({"paths": ("/vendor",)}, {"vendor/a": "a"}, {"vendor/a": "a", "src/vendor/a": "b"}),
    ],
)
def test_what_was_there_or_only_looks_alike_passes(rules, before, after):
    assert found(before, after, decided(**rules)) == []


@pytest.mark.parametrize(("by", "level"), [("person", "review"), ("agent", "review"), ("daemon", "note")])
def test_an_antibody_never_blocks(by, level):
    [finding] = found({}, {"a.py": "eval(z)"}, Record(id="ABY-0001", by=by, text="It broke.", **EVAL))
    assert (finding.code, finding.level) == ("ERR_KNOWN_FAILURE", level)


def test_an_approval_does_not_stretch_to_lines_past_the_quote():
    ids = {found({}, {"a.py": "eval(z)\n" * count}, decided(**EVAL))[0].id for count in (20, 21)}
    assert len(ids) == 2


def test_patterns_that_backtrack_are_reported_and_hide_no_other():
    slow = [decided("agent", number, patterns=(SLOW,)) for number in range(2, 200)]
    blocked, unchecked = found({}, {"a.py": f"{'a' * 90}!\neval(z)\n"}, *slow, decided(**EVAL))
    assert blocked.code == "ERR_FORBIDDEN"
    assert (unchecked.code, unchecked.level) == ("ERR_UNCHECKED_PATTERN", "review")


@pytest.mark.parametrize(
    "pattern",
    ["(", "", "x*", "a" * 301, "(a{9999}){9999}", "(?x)a{9 999 999}", "(" * 30 + "a" + ")+" * 30, "(?R)"],
)
def test_a_pattern_that_is_useless_or_costly_is_refused(pattern):
    with pytest.raises(RaebyesError):
        patterns.compiled(pattern)


def test_a_bad_pattern_that_came_with_a_pull_is_reported():
    [finding] = found({}, {"a.py": "x"}, decided(patterns=("(",)))
    assert "not a regular expression" in finding.message
