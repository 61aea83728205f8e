"""Which tests a change can reach. None means that everything runs."""

import pytest

from raebyesd.imports.reach import affected_tests
from raebyesd.trees import Change, Tree

TEST = "\n\ndef test_it():\n    assert 1 + 1 == 2\n"
CART, MONEY, TEXT = "tests/test_cart.py", "tests/test_money.py", "tests/text/test_text.py"
FILES = {
    "pyproject.toml": "[project]\nname = 'shop'\n",
    "README.md": "A shop.\n",
    "src/shop/__init__.py": "",
    "src/shop/money.py": "RATE = 20\n",
    "src/shop/cart.py": "from .money import RATE\n",
    "src/shop/text.py": "WIDTH = 80\n",
    "src/shop/sample.py": "TEA = 1\n",
    "src/shop/unused.py": "X = 1\n",
    "src/shop/help.md": "Help.\n",
    "tests/text/conftest.py": "from shop import sample\n",
    "tests/expected.md": "Tea.\n",
    CART: "import shop.cart" + TEST,
    MONEY: "from shop import money" + TEST,
    TEXT: "from shop.text import WIDTH" + TEST,
}
NEW = "X = 2\n"
TOUCH_MONEY = {"src/shop/money.py": "RATE = 21\n"}
TOUCH_TEXT = {"src/shop/text.py": "WIDTH = 81\n"}


def affected(edits, given=None):
    before = Tree.of({path: text.encode() for path, text in (FILES | (given or {})).items()})
    after = before.with_files({path: None if text is None else text.encode() for path, text in edits.items()})
    return affected_tests(Change(before, after))


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({}, set()),
        ({"README.md": "A tea shop.\n"}, set()),
        (TOUCH_MONEY, {CART, MONEY}),
        (TOUCH_TEXT | {"README.md": "New.\n"}, {TEXT}),
        ({"src/shop/cart.py": NEW}, {CART}),
        ({"src/shop/__init__.py": NEW}, {CART, MONEY, TEXT}),
        ({"src/shop/sample.py": NEW}, {TEXT}),
        ({"tests/text/conftest.py": NEW}, {TEXT}),
        ({MONEY: TEST}, {MONEY}),
        ({"tests/test_new.py": TEST}, {"tests/test_new.py"}),
        ({"tests/test_again.py": "from test_cart import *\n"}, {"tests/test_again.py"}),
        ({"src/shop/money.py": None}, {CART, MONEY}),
        ({"src/shop/money.py": None, MONEY: None}, {CART}),
        ({"src/shop/new.py": NEW, "src/shop/cart.py": "from . import new\n"}, {CART}),
    ],
)
def test_a_change_reaches(edits, expected):
    assert affected(edits) == expected


@pytest.mark.parametrize(
    "edits",
    [
        {"pyproject.toml": ""},
        {"data.json": "{}"},
        {".raebyes/raebyes.conf": ""},
        {"tests/expected.md": "Coffee.\n"},
        {"src/shop/help.md": "More help.\n"},
        {"src/shop/money.pyi": "RATE: int\n"},
        {"src/shop/money.py": "RATE = (\n"},
        {"src/shop/money.py": "RATE = 1\n" + "#" * 2_000_000},
        {"src/shop/unused.py": NEW},
        {"sitecustomize.py": NEW},
        {"tests/text/conftest.py": "def pytest_collection_modifyitems(items):\n    items.reverse()\n"},
    ],
    ids=lambda edits: next(iter(edits)),
)
def test_doubt_about_one_file_runs_everything(edits):
    assert affected(TOUCH_TEXT | edits) is None


def options(text):
    return {"pytest.ini": f"[pytest]\n{text}\n"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({TEXT: "patch('shop.money.RATE')" + TEST}, {CART, MONEY, TEXT}),
        ({TEXT: "importlib.import_module('shop.cart')" + TEST}, {CART, MONEY, TEXT}),
        ({"tests/text/conftest.py": "pytest_plugins = ['shop.cart']\n"}, {CART, MONEY, TEXT}),
        (options("addopts = -p shop.cart"), {CART, MONEY, TEXT}),
        ({"pyproject.toml": "[project.entry-points.pytest11]\ns = 'shop.cart'\n"}, {CART, MONEY, TEXT}),
        ({TEXT: "import subprocess" + TEST}, {CART, MONEY, TEXT}),
        ({"src/shop/text.py": "import subprocess\nsubprocess.run(['git'])\n"}, {CART, MONEY}),
        ({"src/shop/text.py": "import_module(f'shop.plugins.{name}')\n"}, {CART, MONEY}),
        ({"docs/conf.py": "import_module(name)\n"}, {CART, MONEY}),
        ({"src/shop/unused.py": "import shop.money\n"}, {CART, MONEY}),
        ({"src/shop/text.py": "import_module(name)\n"}, None),
        ({"src/shop/text.py": "import_module(f'shop.{name}')\n"}, None),
        ({"src/shop/text.py": "__import__('shop.c' + rest)\n"}, None),
        ({"src/shop/text.py": "import_module('.cart', __package__)\n"}, None),
        ({"src/shop/text.py": "pkgutil.iter_modules(path)\n"}, None),
        ({"settings.py": "URLS = 'shop.unused'\n", "src/shop/unused.py": "import shop.money\n"}, None),
        (options("addopts = --doctest-modules"), None),
    ],
)
def test_ways_to_a_module_that_are_no_import_statement(given, expected):
    assert affected(TOUCH_MONEY, given) == expected


def test_prose_that_code_names_is_not_plainly_prose():
    assert affected({"README.md": "New.\n"}, {TEXT: "open('../README.md')" + TEST}) is None


def test_an_edit_to_one_test_runs_that_one_whatever_else_is_dynamic():
    given = {"src/shop/text.py": "import_module(name)\n", CART: "import subprocess" + TEST}
    assert affected({MONEY: TEST}, given) == {MONEY}
