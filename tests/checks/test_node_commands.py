"""Detecting JavaScript checks, and recognising callers' commands as those checks."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checks.node_projects import package
from checks.projects import need, write
from raebyesd.checks.detect import detect
from raebyesd.checks.matching import match
from raebyesd.checks.model import Check
from raebyesd.checks.node.builds import source_of
from raebyesd.checks.node.scripts import call_in, commands_in, request_in

MEMBERS = {"packages/a/package.json": package("jest"), "packages/b/package.json": package("mocha")}
WORKSPACES = {"workspaces": ["packages/*"]}


def found(root):
    return [(check.runner, check.command, check.folder) for check in detect(root)]


@pytest.mark.parametrize(
    ("script", "runner"),
    [
        ("node --import tsx --test 'src/**/*.test.ts'", "node"),
        ("tsx --test", "node"),
        ("tsc && vitest run", "vitest"),
        ("cross-env NODE_ENV=test jest --coverage", "jest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("react-scripts test", "jest"),
        ("rimraf .cache/jest && c8 mocha", "mocha"),
        ("npm run lint && npm run test:unit", "vitest"),
        ("run-s lint 'test:*'", "vitest"),
        ("ava", "command"),
        ("npm test", "command"),
        ('echo "Error: no test specified" && exit 1', None),
    ],
)
def test_the_runner_behind_a_script(tmp_path, script, runner):
    others = {"lint": "eslint .", "test:unit": "vitest"} if "run" in script else {}
    (tmp_path / "package.json").write_text("\ufeff" + package(script, scripts=others))
    assert found(tmp_path) == ([(runner, "npm test", ".")] if runner else [])


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"package.json": "{"}, []),
        ({"package.json": '{"scripts": {"test": 1}, "workspaces": 2}'}, []),
        ({"test/a.js": "require('node:test')"}, [("node", "node --test", ".")]),
        (
            {"package.json": package(devDependencies={"vitest": "4"}), "a.test.ts": ""},
            [("vitest", "npx --no-install vitest run", ".")],
        ),
        (
            {"web/package.json": package("jest"), "examples/one/package.json": package("jest")},
            [("jest", "npm test", "web")],
        ),
        (
            {"package.json": package(**WORKSPACES), **MEMBERS},
            [("jest", "npm test --workspaces --if-present", ".")],
        ),
        ({"package.json": package("npm test -ws", **WORKSPACES), **MEMBERS}, [("jest", "npm test", ".")]),
        ({"package.json": package("turbo run test", **WORKSPACES), **MEMBERS}, [("jest", "npm test", ".")]),
        (
            {"package.json": package("jest", **WORKSPACES), **MEMBERS},
            [("jest", "npm test", "."), ("mocha", "npm test", "packages/b")],
        ),
    ],
)
def test_layouts(tmp_path, files, checks):
    assert found(write(tmp_path, files)) == checks


def test_pnpm_is_known_by_its_files(tmp_path):
    need("pnpm")
    files = {
        "package.json": package(),
        "pnpm-workspace.yaml": "packages:\n  - 'packages/*' # all\n",
        **MEMBERS,
    }
    assert found(write(tmp_path, files)) == [("jest", "pnpm -r test", ".")]


@pytest.mark.parametrize(
    ("script", "asked", "ran", "extent"),
    [
        ("vitest run", "npm t", "npm test", "whole"),
        ("vitest run", "npm run --silent test", "npm test", "whole"),
        ("vitest run", "pnpm test", "npm test", "whole"),
        ("vitest run", "yarn run test", "npm test", "whole"),
        ("vitest run", "npm test -- --reporter verbose", "npm test -- --reporter verbose", "whole"),
        ("vitest run", "pnpm test cart -t sums", "npm test -- cart -t sums", "narrowed"),
        ("vitest run", "npm run other", "npm test -- --silent", "whole"),
        ("tsc && vitest run", "npx vitest run", "npm test", "whole"),
        ("vitest run && eslint .", "pnpm exec vitest --run", "npm test", "whole"),
        ("vitest run unit", "npx vitest run unit", "npm test", "whole"),
        ("vitest run -c a.ts unit", "npx vitest run", "vitest -c a.ts", "unknown"),
        ("jest", "./node_modules/.bin/jest test/a.js", "npm test -- test/a.js", "narrowed"),
        ("jest", "npx jest --bail --watchAll=false", "npm test -- --bail", "narrowed"),
        ("TZ=UTC mocha -r s.js 'test/*.js'", "npx mocha a.js", "env TZ=UTC mocha a.js -r s.js", "narrowed"),
        ("node --test", "node --test", "npm test", "whole"),
        (
            "node --import tsx --test t/*.ts",
            "node --test t/a.ts",
            "node --test --import tsx t/a.ts",
            "narrowed",
        ),
    ],
)
def test_commands_that_run_the_check(tmp_path, script, asked, ran, extent):
    write(tmp_path, {"package.json": package(script, scripts={"other": "vitest --silent"})})
    invocation = match(detect(tmp_path), shlex.split(asked), ".", tmp_path)
    assert (shlex.join(invocation.argv), invocation.extent) == (ran, extent)


@pytest.mark.parametrize(
    ("script", "asked"),
    [
        ("vitest run", "npm test -- -u"),
        ("vitest run", "npx vitest run --update"),
        ("vitest run", "npx vitest run --config other.ts"),
        ("vitest run", "npx vitest run --reporter ./own.js"),
        ("vitest run", "npx vitest run --retry=9"),
        ("vitest run", "npx vitest run ../elsewhere"),
        ("vitest run", "npx vitest list"),
        ("vitest run", "npx jest"),
        ("vitest run", "./fake/vitest run"),
        ("vitest run", "npx --package evil vitest"),
        ("vitest run", "npm test --script-shell=true"),
        ("vitest run", "npm run lint"),
        ("vitest run", "npm install"),
        ("vitest run && eslint .", "npm test -- cart"),
        ("jest", "npx jest --setupFiles=x.js"),
        ("mocha", "npx mocha --require x.js"),
        ("mocha", "npx mocha --dry-run"),
        ("node --test", "node --import ./x.js --test"),
        ("node --test", "node a.js --test"),
        ("tsc && node --test dist", "node --test dist/a.test.js"),
    ],
)
def test_commands_that_open_no_gate(tmp_path, script, asked):
    write(tmp_path, {"package.json": package(script, scripts={"lint": "eslint ."})})
    assert match(detect(tmp_path), shlex.split(asked), ".", tmp_path) is None


@pytest.mark.parametrize(
    ("asked", "cwd", "ran", "folder", "extent"),
    [
        ("npm test -ws", ".", "npm test --workspaces --if-present", ".", "whole"),
        ("npm test -w packages/b", ".", "npm test", "packages/b", "narrowed"),
        ("npm test", "packages/a/src", "npm test", "packages/a", "narrowed"),
        ("npx jest a.test.js", "packages/a/src", "npm test -- src/a.test.js", "packages/a", "narrowed"),
    ],
)
def test_commands_in_a_workspace(tmp_path, asked, cwd, ran, folder, extent):
    write(tmp_path, {"package.json": package(**WORKSPACES), "packages/a/src/a.test.js": "", **MEMBERS})
    invocation = match(detect(tmp_path), shlex.split(asked), cwd, tmp_path)
    assert (shlex.join(invocation.argv), invocation.cwd, invocation.extent) == (ran, folder, extent)


def test_behind_make_only_a_run_shows_what_a_script_covers(tmp_path):
    write(tmp_path, {"package.json": package("jest")})
    check = Check(name="t", runner="jest", command="make test")
    assert match([check], ["npm", "test"], ".", tmp_path).extent == "unknown"


@pytest.mark.parametrize(
    ("built", "source"),
    [
        ("dist/a.test.js", "src/a.test.ts"),
        ("packages/p/build/test/a.mjs", "packages/p/test/a.mts"),
        ("dist/esm/a.test.js", "src/a.test.tsx"),
        ("test/a.js", "test/a.ts"),
    ],
)
def test_the_source_of_a_compiled_test(tmp_path, built, source):
    assert source_of(built, tmp_path) is None
    assert source_of(built, write(tmp_path, {source: ""})) == source


PIECES = [
    "npm",
    "run",
    "test",
    "--",
    "-w",
    "jest",
    "node",
    "--test",
    "&&",
    "'",
    '"',
    "(",
    "A=1",
    "\\",
    "#",
    "",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=7))
def test_reading_a_script_invents_no_words(pieces):
    for words in commands_in(" ".join(pieces)):
        for each in filter(None, (call_in(words), request_in(words))):
            assert set(each.arguments) <= set(words)
