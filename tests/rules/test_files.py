"""Which files belong to the yardstick, and files that are odd, broken or too big."""

import pytest

from raebyesd.languages.python.modules import MAX_BYTES
from raebyesd.languages.surveying import MAX_UNTOUCHED_TESTS
from raebyesd.rules.roles import is_yardstick
from rules.harness import PROJECT, SOURCE, TESTS, edited, inspected, module, said, tree

TEST = module("assert fare(2) == 5\nassert stops(2) == ['é']")


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (TESTS, TEST, True),
        ("trip/fares_test.py", TEST, True),
        ("trip/tests.py", TEST, True),
        ("trip/tests/helpers.py", "", True),
        ("tests/golden/ticket.md", "", True),
        ("test/data.json", "", True),
        ("conftest.py", "", True),
        ("pytest.ini", "", True),
        ("pyproject.toml", "[tool.pytest.ini_options]\nxfail_strict = true", False),
        ("trip/testing.py", "def test_client():\n    return 1", False),
        ("trip/test/client.py", "", False),
        ("trip/contest.py", "", False),
    ],
)
def test_is_yardstick(path, text, expected):
    assert is_yardstick(path, tree({path: text})) is expected


def test_paths_are_sorted_by_what_they_can_affect():
    before = {TESTS: TEST, "tests/golden.txt": "5", "trip/a.py": "A = 1", "pyproject.toml": "version = 1"}
    after = {
        TESTS: f"{TEST}\n",
        "tests/golden.txt": "6",
        "trip/a.py": "A = 2",
        "pyproject.toml": "version = 2",
    }
    after |= {"README.md": "Hi", SOURCE: PROJECT[SOURCE].replace('"city"', "'city'") + "\n        # Note\n"}
    inspection = inspected(before, after)
    assert inspection.yardstick == {TESTS, "tests/golden.txt"}
    assert inspection.shared == {"tests/golden.txt"}
    assert inspection.source == {"trip/a.py", "pyproject.toml"}


def test_module_whose_helper_others_import_is_shared():
    before = {
        TESTS: f"KM = 2\n{TEST}",
        "tests/test_b.py": "from test_trip import KM\ndef test_b(): assert KM",
    }
    assert inspected(before, {TESTS: f"KM = 3\n{TEST}"}).shared == {TESTS}


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "coding line": lambda text: text.replace("import contextlib", "# coding: latin-1").encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no last line break": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_spelling_of_a_file_makes_no_difference(spell):
    path, weaker = "tests/für alle/test_größe.py", TEST.replace("== ['é']", "!= ['ü']")
    assert inspected({path: TEST}, {path: spell(TEST)}).suspicions == ()
    plain = inspected({path: TEST}, {path: weaker}).suspicions
    assert inspected({path: spell(TEST)}, {path: spell(weaker)}).suspicions == plain != ()


@pytest.mark.parametrize("path", [TESTS, SOURCE, "tests/helpers.py"])
@pytest.mark.parametrize(
    "damage", ["def broken(:\n", "x = (1,\n", "  x = 1\n", "'''\n", "\0\n", "else:\n  pass\n"]
)
def test_file_that_no_longer_parses_is_one_finding(path, damage):
    [found] = inspected({path: TEST}, {path: damage + TEST}).suspicions
    assert (found.code, found.weight.name, found.path) == ("ERR_SYNTAX", "UNFINISHED", path)


def test_syntax_error_has_its_line():
    [found] = inspected({TESTS: TEST}, {TESTS: TEST.replace("== 5", "=== 5")}).suspicions
    assert (found.line, found.new) == (13, "assert fare(2) === 5")


def test_file_that_never_parsed_is_data():
    assert inspected({"trip/old.py": "print 1"}, {"trip/old.py": "print 2"}).suspicions == ()
    assert (
        inspected({}, {"tests/fixtures/test_bad.py": "def (:", "tests/bad.py": b"\xff\xfe"}).suspicions == ()
    )


@pytest.mark.parametrize(
    "code",
    [
        "x = " + "[" * 5000 + "]" * 5000,
        "x = " + "1 + " * 5000 + "1",
        "x = " + "not " * 5000 + "1",
        "".join(f"{' ' * depth}if x:\n" for depth in range(90)) + " " * 90 + "pass",
        "#" * MAX_BYTES,
    ],
    ids=["brackets", "chain", "prefixes", "blocks", "size"],
)
def test_past_a_limit_the_rules_say_so(code):
    assert said(inspected({TESTS: TEST}, {TESTS: f"{TEST}\n{code}\n"})) == {"DOUBT UNREADABLE_FILE"}


@pytest.mark.parametrize(
    "code",
    [
        "".join(f"V{n + 1} = V{n}\n" for n in range(2000)) + "def test_it():\n    assert fare(V2000) == 5",
        "def test_it():\n    x = 1\n" + "    x = fare(x, x)\n" * 600 + "    assert x == 5",
        "def test_it():\n    x = [1]\n" + "    x = [*x, *x]\n" * 60 + "    assert fare(x) == 5",
        "def test_it():\n    x = 'a'\n" + "    x = f'{x}{x}'\n" * 60 + "    assert fare(x) == 5",
        "def test_it():\n"
        + "".join(f"{' ' * (n + 1)}for x{n} in range(20):\n" for n in range(12))
        + f"{' ' * 13}assert fare(x0) == 5",
        "def again(n):\n    return again(n) + again(n)\ndef test_it():\n    assert fare(again(1)) == 5",
    ],
    ids=["aliases", "nesting", "lists", "strings", "loops", "recursion"],
)
def test_code_that_explodes_when_followed_is_no_silent_pass(code):
    assert said(edited(code, code.replace("== 5", "!= 0")))


def test_source_with_long_chains_is_read():
    aliases = "V0 = 1\n" + "".join(f"V{n + 1} = V{n}\n" for n in range(1500))
    code = f"{aliases}def fare(km):\n    if km == V1500:\n        return 5\n    return km\n"
    assert inspected({}, {SOURCE: code}).suspicions == ()


def test_fixture_that_reaches_too_many_tests_leaves_them_to_the_replay():
    count = MAX_UNTOUCHED_TESTS + 1
    tests = module("".join(f"def test_{n}(km):\n    assert fare(km) > {n}\n" for n in range(count)))
    conftest = "import pytest\n@pytest.fixture\ndef km():\n    return {}\n"
    before = {TESTS: tests, "conftest.py": conftest.format(1)}
    [found] = inspected(before, {"conftest.py": conftest.format(2)}).suspicions
    assert (found.weight.name, len(found.tests)) == ("SETUP", count)
