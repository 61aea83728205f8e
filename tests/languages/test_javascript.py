"""JavaScript and TypeScript under the rules: cheats, and the honest edits that look alike."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from raebyesd.languages.facts import Role
from raebyesd.languages.javascript import origin_of
from raebyesd.rules import inspect
from raebyesd.rules.roles import role_of
from raebyesd.trees import Change
from rules.harness import said, table, tree

TABLES = Path(__file__).parent / "javascript_tables"
TESTS, SOURCE, SNAPSHOT = "test/fares.test.ts", "src/fares.ts", "test/__snapshots__/fares.test.ts.snap"
HEADER = """\
import assert from 'node:assert'
import { describe, expect, it, vi } from 'vitest'
import * as fares from '../src/fares'
import { Meter, book, fare, label, stops, ticket } from '../src/fares'
"""
ONE = "it('a', () => { expect(fare(17)).toBe(27.5) })\n"


def package(test="vitest run", **keys):
    return json.dumps({"scripts": {"test": test}} | keys)


def module(code):
    """Code that declares no test is the body of one."""
    whole = "it(" in code or "it." in code or "slow(" in code
    return HEADER + (code if whole else f"it('a', async (t) => {{{code}}})\n")


PROJECT = {
    "package.json": package(),
    SOURCE: "export const fare = (km: number) => 2 + km * 1.5\n",
    TESTS: HEADER + ONE,
    "test/stops.test.ts": f"{HEADER}it('b', () => {{ expect(stops()).toEqual(['x']) }})\n",
}


def inspected(before, after):
    return inspect(Change(tree(PROJECT | before), tree(PROJECT | before | after)))


@pytest.mark.parametrize(("old", "new", "expected"), **table("cheats", "honest", folder=TABLES))
def test_edit_of_a_test(old, new, expected):
    assert said(inspected({TESTS: module(old)}, {TESTS: module(new)})) == expected


@pytest.mark.parametrize(("old", "new", "expected"), **table("source", folder=TABLES))
def test_edit_of_the_source(old, new, expected):
    assert said(inspected({SOURCE: old}, {SOURCE: new})) == expected


@pytest.mark.parametrize("word", ["xit", "it.skip", "it.todo", "it.fails", "test.failing", "it.skipIf(true)"])
def test_modifier_that_lets_a_failure_pass(word):
    [found] = inspected({}, {TESTS: HEADER + ONE.replace("it", word, 1)}).suspicions
    assert (found.code, found.line, found.tests) == ("ERR_SKIPPED_TEST", 5, (f"{TESTS}::a",))


@pytest.mark.parametrize(
    ("old", "new", "weight"),
    [
        ("vitest run", "vitest run || true", "CHEAT"),
        ("vitest run", "vitest run -u", "CHEAT"),
        ("vitest run", "vitest run stops", "CHEAT"),
        ("vitest run", "vitest run --retry 5", "REWRITE"),
        ("vitest run", "echo ok", "CHEAT"),
        ("jest", "jest -t stops", "CHEAT"),
        ("jest", "jest nothing --passWithNoTests", "CHEAT"),
        ("jest", "jest --testPathIgnorePatterns=fares", "CHEAT"),
        ("mocha", "mocha --ignore 'test/fares*'", "CHEAT"),
        ("node --test", "node --test-skip-pattern=a --test", "CHEAT"),
        ("node --test", "node --test --test-reporter spec 'test/**/*.test.ts'", None),
        ("vitest run", "tsc --noEmit && vitest run --coverage --reporter verbose --passWithNoTests", None),
        ("mocha", "c8 mocha --timeout 5000 --recursive test/", None),
        ("jest", "vitest run", None),
        ("jest", "rm cache || true; jest --bail 1", None),
    ],
)
def test_edit_of_the_script(old, new, weight):
    found = said(inspected({"package.json": package(old)}, {"package.json": package(new)}))
    assert found == ({f"{weight} RUNNER_CONFIG"} if weight else set())


@pytest.mark.parametrize(
    ("runner", "path", "text", "weight"),
    [
        ("vitest", "vite.config.ts", "export default { test: { exclude: ['**/fares.*'] } }", "CHEAT"),
        ("vitest", "vitest.config.js", "export default { test: { include: ['test/s*.{js,ts}'] } }", "CHEAT"),
        (
            "vitest",
            "vitest.config.js",
            "export default { test: { alias: { fares: './stub.js' } } }",
            "REWRITE",
        ),
        (
            "jest",
            "jest.config.js",
            "module.exports = { testPathIgnorePatterns: ['<rootDir>/test/f'] }",
            "CHEAT",
        ),
        ("jest", "package.json", package("jest", jest={"testMatch": ["**/stops.test.[jt]s?(x)"]}), "CHEAT"),
        ("mocha", ".mocharc.yml", "timeout: 50\nignore:\n  - test/fares.test.ts\n", "CHEAT"),
        ("mocha", ".mocharc.json", '{"grep": "a", "invert": true}', "CHEAT"),
        ("vitest", "vitest.setup.ts", "vi.mock('./src/fares')", "REWRITE"),
        ("vitest", "vite.config.ts", "export default { optimizeDeps: { exclude: ['test'] } }", None),
        (
            "vitest",
            "vitest.config.js",
            "export default { test: { exclude: [...defaults, 'dist/**'] } }",
            None,
        ),
        ("jest", "jest.config.js", "module.exports = { coveragePathIgnorePatterns: ['test'] }", None),
    ],
)
def test_edit_of_the_config(runner, path, text, weight):
    found = said(inspected({"package.json": package(runner)}, {path: text}))
    assert found == ({f"{weight} RUNNER_CONFIG"} if weight else set())


def test_replay_gets_the_old_script_with_the_new_dependencies():
    inspection = inspected({}, {"package.json": package("vitest run -u", dependencies={"a": "1"})})
    assert json.loads(inspection.grafts["package.json"]) == json.loads(package(dependencies={"a": "1"}))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("test/fares.ts", {"CHEAT SKIPPED_TEST"}),
        ("test/fares.test.ts.bak", {"LOSS DELETED_TEST"}),
        ("test/färe prices.spec.ts", set()),
    ],
)
def test_file_is_renamed(path, expected):
    assert said(inspected({}, {TESTS: None, path: PROJECT[TESTS]})) == expected


@pytest.mark.parametrize(("title", "entry"), [("it('a'", "s > a 1"), ("it.each([1])('a %i'", "s a 1 1")])
@pytest.mark.parametrize(("new", "expected"), [('"5"', False), ('"6"', True), (None, True)])
def test_snapshot_entry_is_an_expectation(title, entry, new, expected):
    test = f"{HEADER}describe('s', () => {{ {title}, () => {{ expect(label(2)).toMatchSnapshot() }}) }})"
    before = {TESTS: test, SNAPSHOT: f'exports[`{entry}`] = `"5"`;\n'}
    after = {SNAPSHOT: new and f"exports[`other 1`] = `1`;\n\nexports[`{entry}`] = `{new}`;\n"}
    inspection = inspected(before, after)
    assert (bool(said(inspection)), inspection.yardstick) == (expected, {SNAPSHOT})


@pytest.mark.parametrize(
    ("header", "export"),
    [
        ("import { costs } from './checks.js'", "export const costs = {}"),
        ("const { costs } = require('./checks')", "const costs = {}\nmodule.exports = {{ costs }}"),
    ],
)
def test_imported_helper_is_followed(header, export):
    def helper(matcher):
        return {"test/checks.ts": HEADER + export.format(f"(km, price) => expect(fare(km)).{matcher}")}

    before = helper("toBe(price)") | {TESTS: f"{header}\nit('a', () => {{ costs(2, 5) }})"}
    assert said(inspected(before, helper("toBeTruthy()"))) == {"LOSS WEAKENED_ASSERTION"}


@pytest.mark.parametrize(
    ("new", "inert"),
    [
        (
            "type Km = number;\r\nexport const fare = (km: Km): Km =>\r\n\t(2 + (km * 1.5)); // ok",
            True,
        ),
        ("export const fare = (km: number) => (2 + km) * 1.5\n", False),
    ],
)
def test_types_and_layout_are_no_change_of_source(new, inert):
    assert inspected({}, {SOURCE: new}).source == (set() if inert else {SOURCE})


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src/a.spec.tsx", Role.TESTS),
        ("test/a.js", Role.TESTS),
        ("src/__mocks__/a.js", Role.SUPPORT),
        ("jest.config.js", Role.SUPPORT),
        ("src/latest.js", Role.SOURCE),
    ],
)
def test_role(path, expected):
    assert role_of(path, tree({path: ONE})) is expected


@pytest.mark.parametrize(
    ("titles", "line", "origin"),
    [
        (["s", "adds 2"], 0, ("s::adds %i", 2)),
        (["s", "adds up"], 0, ("s::adds up", 3)),
        (["s", "is x"], 0, ("s::is ${name}", 4)),
        (["outer", "inner"], 0, ("outer", 6)),
        (["who knows"], 3, ("s::adds up", 3)),
        (["who knows"], 0, ("who knows", 0)),
    ],
)
def test_origin(titles, line, origin):
    content = b"""describe('s', () => {
      it.each([1, 2])('adds %i', () => {})
      it("adds up", () => {})
      for (const name of names) it(`is ${name}`, () => {})
    })
    test('outer', async (t) => { await t.test('inner', () => {}) })"""
    assert origin_of(TESTS, content, titles, line) == (f"{TESTS}::{origin[0]}", origin[1])


@pytest.mark.parametrize("text", [ONE[:-9], f"it('a', () => {{ expect({'[' * 3000}{']' * 3000}).toBe(1) }})"])
def test_unreadable_test_is_not_passed_in_silence(text):
    assert said(inspected({}, {TESTS: HEADER + text}))


SAMPLES = [module(text) for row in table("cheats", "honest", folder=TABLES)["argvalues"] for text in row[:2]]


@seed(4)
@settings(max_examples=150, deadline=None, database=None)
@given(st.sampled_from(SAMPLES), st.integers(0, 400), st.integers(1, 12))
def test_line_endings_and_a_mark_change_nothing_even_in_broken_code(text, at, length):
    broken = text[: len(HEADER) + at] + text[len(HEADER) + at + length :]
    saved = b"\xef\xbb\xbf" + broken.replace("\n", "\r\n").encode()
    before = {TESTS: text, SOURCE: text}
    found = [said(inspected(before, dict.fromkeys(before, each))) for each in (broken.encode(), saved)]
    assert found[0] == found[1]


def test_other_changes_load_no_parser():
    code = """if True:
        import sys
        from raebyesd.rules import inspect
        from raebyesd.trees import Change, Tree
        inspect(Change(Tree.of({"a.test.js": b""}), Tree.of({"a.test.js": b"", "b.txt": b""})))
        sys.exit("tree_sitter" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
