"""Who depends on whom, and which files that makes hubs."""

import ast
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes import RaebyesError
from raebyesd.checks.model import Check, Result
from raebyesd.guards.hubs import ids, locks
from raebyesd.guards.hubs.chart import Chart
from raebyesd.guards.hubs.survey import survey
from raebyesd.imports import graph, lockfile
from raebyesd.imports.graph import graph_of
from raebyesd.imports.lockfile import Hub
from raebyesd.imports.reach import affected_tests
from raebyesd.imports.readers.python.scan import scan
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree

INIT, MONEY, CART = "shop/__init__.py", "shop/money.py", "shop/cart.py"
VAT = "def vat():\n    return 20\n"
TEST = "\n\ndef test_it():\n    assert True\n"
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def tree(files):
    return Tree.of({path: text.encode() if isinstance(text, str) else text for path, text in files.items()})


def imports(files, path):
    return graph_of(tree(files)).files[path].imports


@pytest.mark.parametrize(
    "source",
    [
        "import shop.money",
        "import os, shop.money as m",
        "from shop import money",
        "from shop.money import vat as v",
        "from shop.money import *",
        "from . import money",
        "from.import money",
        "from .money import (\n    vat,  # it's the rate\n)",
        "from shop \\\n    import money",
        "x = 1; from .money import vat",
        "def f():\n    from .money import vat",
        "if TYPE_CHECKING: from .money import vat",
        "try:\n    import fast\nexcept ImportError:\n    from . import money",
        "from .money import vat\ndef broken(:\n",
        'x = f"{y["z"]}"\nfrom . import money',
        b"\xef\xbb\xbffrom . import money\r\nx = 1\r\n",
        b"x = 1\rfrom . import money\r",
        b"# coding: latin-1\nname = '\xe9'\nfrom . import money\n",
        b"name = '\xff'\nfrom . import money\n",
    ],
)
def test_an_import_in_any_spelling(source):
    assert imports({INIT: "", MONEY: VAT, CART: source}, CART) == {MONEY}


@pytest.mark.parametrize(
    "source",
    [
        "# import shop.money",
        '"""\nimport shop.money\n"""',
        "text = 'from . import money'",
        "import money",
        "from .... import money",
        "from . import cart",
        "import json",
        "reimport = important",
    ],
)
def test_what_is_no_dependency(source):
    assert not imports({INIT: "", MONEY: VAT, CART: source, "shop/json.py": "", "tools/json.py": ""}, CART)


@pytest.mark.parametrize("init", ["from .money import vat", "from .money import *", "from .api import *"])
@pytest.mark.parametrize(
    "use", ["from shop import vat", "import shop\nshop.vat()", "import shop as s\ns.vat"]
)
def test_a_re_export_leads_to_the_file_that_defines_the_name(init, use):
    files = {INIT: f"{init}\nfrom .cart import *", "shop/api.py": "from .money import *", MONEY: VAT}
    found = imports(files | {CART: "def total(): ...", "app.py": use}, "app.py")
    assert found - {"shop/api.py"} == {INIT, MONEY}


def test_re_exports_that_go_round_in_a_ring_end():
    files = {"a.py": "from b import x\nfrom b import *", "b.py": "from a import x\nfrom a import *"}
    assert imports(files | {"c.py": "from a import x, y"}, "c.py") == {"a.py", "b.py"}


@pytest.mark.parametrize(
    ("target", "others"),
    [
        ("src/shop/money.py", {"src/shop/__init__.py": ""}),
        ("src/shop/money.py", {}),
        ("shop/money.py", {"src/shop/other.py": ""}),
        ("shop/money/__init__.py", {"shop/money.py": ""}),
        ("lib/shop/money.py", {"lib/shop/__init__.py": ""}),
        ("code/shop/money.py", {"pytest.ini": "[pytest]\npythonpath = code\n"}),
        ("parts/a b/src/shop/money.py", {"parts/a b/pyproject.toml": ""}),
        ("tools/shop/money.py", {"shop/money.py": ""}),
    ],
)
def test_layouts(target, others):
    assert imports({target: VAT, "tools/run.py": "from shop import money", **others}, "tools/run.py") == {
        target
    }


def test_an_ambiguous_name_makes_no_dependent_but_reaches_both():
    files = {"a/util.py": "", "b/util.py": "", "tests/test_it.py": "import util" + TEST}
    found = graph_of(tree(files))
    assert not found.files["tests/test_it.py"].imports
    assert found.is_tested("a/util.py") and found.is_tested("b/util.py")


def test_the_scanner_finds_the_modules_that_pythons_parser_does():
    for file in [*Path(ast.__file__).with_name("asyncio").glob("*.py"), Path(graph.__file__), Path(__file__)]:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        expected = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
        expected |= {"." * n.level + (n.module or "") for n in nodes if isinstance(n, ast.ImportFrom)}
        found = {module for module, _ in scan(file.read_bytes()).imports}
        assert expected <= found <= expected | {name.partition(".")[0] for name in expected}, file


def test_only_source_files_make_a_hub_or_are_one():
    tests = {f"tests/test_{name}.py": "import shop.money, helper" + TEST for name in "abc"}
    files = {INIT: "", MONEY: VAT, "tests/helper.py": "import shop.money", **tests}
    users = {f"shop/{name}.py": "from .money import vat" for name in "ab"}
    assert graph_of(tree(files | users)).hubs(3) == []
    assert graph_of(tree(files | users | {CART: "import shop.money"})).hubs(3) == [MONEY]


def test_a_tree_past_the_limit_is_refused_unread():
    huge = tree({f"m{number}.py": "" for number in range(graph.MOST_FILES + 1)})
    with pytest.raises(RaebyesError, match="more than 20,000 files"):
        graph_of(Tree(huge.entries, load=None))


@seeded
@given(st.lists(st.sets(st.integers(0, 7)), min_size=8, max_size=8), st.integers(0, 4))
def test_the_affected_tests_are_those_that_imports_lead_from_cycles_included(needs, changed):
    names = [*(f"m{number}" for number in range(5)), "test_a", "test_b", "test_c"]
    files = {
        f"{name}.py": "".join(f"import {names[each]}\n" for each in needed) + TEST
        for name, needed in zip(names, needs, strict=True)
    }
    leading = {changed}
    for _ in names:
        leading |= {at for at, needed in enumerate(needs) if needed & leading}
    path, before = f"{names[changed]}.py", tree(files)
    change = Change(before, before.with_files({path: files[path].encode() + b"X = 1\n"}))
    assert affected_tests(change) == ({f"{names[at]}.py" for at in leading if at >= 5} or None)


@seeded
@given(st.binary() | st.text("import from.*(),\n\\'\"#a ").map(str.encode))
def test_no_bytes_break_the_graph(content):
    assert graph_of(tree({"a.py": content, "b.py": "from a import a"})).dependents("a.py") == ("b.py",)


def used(name, source=VAT, users="abc"):
    return {f"{name}.py": source, **{f"{user}.py": f"import {name}" for user in users}}


def ids_after(*states):
    known = []
    for each in map(tree, states):
        hubs = survey(Change(each, each), 3).hubs
        known = ids.assign(known, hubs, each.entries)
    return {path: name for path, name in ids.by_path(known).items() if path in hubs}


def test_an_id_follows_its_file_and_no_other():
    assert ids_after(used("money"), used("tax", VAT + "X = 1\n")) == {"tax.py": "HUB-0001"}
    assert ids_after(used("money"), {"money.py": VAT} | used("tax"), used("tax")) == {"tax.py": "HUB-0001"}
    assert ids_after(used("money"), {}, used("text", "X = 1")) == {"text.py": "HUB-0002"}
    assert ids_after(used("money"), used("money", users="a"), used("money", "")) == {"money.py": "HUB-0001"}
    both = used("money") | used("alike", users="xyz")
    assert ids_after(used("money"), both) == {"money.py": "HUB-0001", "alike.py": "HUB-0002"}


def test_removing_a_hub_puts_its_dependents_at_risk_unless_they_have_followed_it():
    test = {"test_a.py": "import a" + TEST}
    before = tree(used("money") | test)
    (impact,) = survey(Change(before, before.with_files({"money.py": None})), 3).impacts.values()
    assert (impact.tests, impact.untested) == ({"test_a.py"}, ("b.py", "c.py"))
    assert list(survey(Change(before, tree(used("tax") | test)), 3).impacts) == ["tax.py"]


def test_a_project_with_no_tests_gets_no_lock_and_no_note():
    chart = Chart(survey(Change(tree(used("money")), tree(used("money", ""))), 3))
    assert list(chart.survey.impacts) == ["money.py"]
    assert locks.untested(chart) == locks.locked(chart, set()) == []


def tally(outcome, runner="pytest", **fields):
    tests = {"test_a.py::t": Result(id="test_a.py::t", origin="test_a.py::t", outcome=outcome)}
    return replace(
        Tally(check=Check(name="c", command="c", runner=runner), tests=tests, listed=True), **fields
    )


@pytest.mark.parametrize(
    ("tallies", "owed"),
    [
        ([tally("passed")], False),
        ([tally("skipped")], False),
        ([tally("failed")], False),
        ([tally("passed", tests={})], False),
        ([tally("passed", "command", tests={}, listed=False)], False),
        ([tally("not_run", broken=Result(id="", origin="", outcome="failed"))], False),
        ([tally("passed"), tally("passed", tests={}, listed=False)], False),
        ([tally("not_run")], True),
        ([tally("passed", tests={}, listed=False)], True),
    ],
)
def test_only_a_test_that_can_run_and_has_not_is_owed(tallies, owed):
    assert bool(locks.unrun(tallies, {"test_a.py"})) == owed


@seeded
@given(st.lists(st.text(st.characters(), min_size=1), max_size=5))
def test_the_lock_file_has_a_line_a_hub_in_one_order(paths):
    hubs = [Hub(f"HUB-{at:04}", path, tuple(paths)) for at, path in enumerate(paths)]
    content = lockfile.render(reversed(hubs))
    assert lockfile.parse(content) == hubs
    assert len(content.splitlines()) == len(hubs) + 2


def test_the_lock_file_keeps_a_name_that_is_not_utf8():
    hubs = [Hub("HUB-0001", "caf\udce9.py", ("\udcff.py",))]
    assert lockfile.parse(lockfile.render(hubs)) == hubs


@pytest.mark.parametrize(
    "content", [b"", b"\xff", b"[]", b'{"version": 1, "hubs": [{"id": 1}]}', b'{"version": 2, "hubs": []}']
)
def test_a_bad_lock_file_is_refused_with_the_cause(content):
    with pytest.raises(RaebyesError, match=r"graph\.lock (is damaged|was written by a newer)"):
        lockfile.parse(content)


@pytest.mark.parametrize(
    ("module", "heavy"), [("raebyesd.api", "networkx"), ("raebyesd.imports.lockfile", "libcst")]
)
def test_slow_imports_stay_out(module, heavy):
    subprocess.run(
        [sys.executable, "-c", f"import sys, {module}; assert {heavy!r} not in sys.modules"], check=True
    )


@pytest.mark.parametrize(
    ("path", "text", "kept"),
    [
        (CART, "import shop.money\n\n\ndef total():\n    return 2\n", True),
        (CART, "def total():\n    return 1\n", False),
        (CART, "import shop.money\n\n\ndef other():\n    return 1\n", False),
        ("shop/test_cart.py", "def test_it():\n    pass\n", False),
        ("pyproject.toml", "[project]\n", False),
    ],
)
def test_a_graph_outlives_only_the_edits_that_cannot_alter_it(path, text, kept):
    files = {MONEY: f"{VAT}# {path} {text!r}", CART: "import shop.money\n\n\ndef total():\n    return 1\n"}
    files |= {"pyproject.toml": "", "shop/test_cart.py": "", f"shop/n{len(text)}.py": ""}
    before = graph_of(tree(files))
    assert (graph_of(tree(files | {path: text})) is before) == kept
