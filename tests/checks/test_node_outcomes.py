"""What each JavaScript runner's tests are reported as."""

import pytest

from checks.node_projects import SCRIPTS, install, package, play, project, suite
from checks.projects import need, outcomes, write
from raebyesd.checks.matching import match
from raebyesd.checks.model import Check, Selection
from raebyesd.checks.running import run

every_runner = pytest.mark.parametrize("runner", SCRIPTS)
snapshot_runners = pytest.mark.parametrize("runner", ["vitest", "jest"])

MIXED = """describe('sums', () => {
  it('passes', () => { require('node:fs').readFileSync('rates.csv'); });
  it('fails', () => { assert.strictEqual(1, 2); });
  it('throws', () => { null.x; });
  it.skip('skips', () => {});
  it('twice', () => {});
  it('twice', () => { throw new RangeError('second'); });
  for (const n of [1, 2]) it(`ré ${n}`, () => {});
});
describe('set-up', () => {
  before(() => { throw new RangeError('no database'); });
  it('never starts', () => {});
});
describe('tear-down', () => {
  after(() => { throw new RangeError('left open'); });
  it('leaks', () => {});
});
"""
EXTRAS = {
    "node": "it('expected', { todo: true }, () => assert.fail()); it.todo('later');",
    "vitest": "it.fails('expected', () => assert.fail()); it.todo('later');",
    "jest": "it.failing('expected', () => assert.fail());\nit.todo('later');",
    "mocha": "it('expected', function () { this.skip(); }); it('later');",
}
TWO = "it('one', () => {}); it('two', () => {});"


@every_runner
def test_each_test_has_its_outcome(tmp_path, runner):
    files = {
        "test/a b.test.js": suite(runner, MIXED + EXTRAS[runner]),
        "test/broken.test.js": suite(runner, "require('./gone'); it('lost', () => {});"),
        "rates.csv": "1",
    }
    output = []
    root = project(tmp_path / "my café", runner, files)
    result = play(root, runner, selection=Selection(), on_output=output.append)
    assert result.reported
    assert outcomes(result) == {
        **dict.fromkeys(["passes", "twice", "ré 1", "ré 2"], "passed"),
        **dict.fromkeys(["fails", "throws", "twice[#2]", "never starts"], "failed"),
        # Jest blames the file.
        "leaks": "passed" if runner == "jest" else "failed",
        **dict.fromkeys(["skips", "expected", "later"], "skipped"),
    }
    tests = {name.removeprefix("test/a b.test.js::"): test for name, test in result.tests.items()}
    assert (tests["sums::fails"].origin, tests["sums::fails"].line) == ("test/a b.test.js::sums::fails", 4)
    assert tests["sums::ré 1"].origin == tests["sums::ré 2"].origin
    errors = [tests[name].error for name in ("sums::fails", "sums::throws", "set-up::never starts")]
    assert errors == ["AssertionError", "TypeError", "RangeError"]
    assert tests["sums::twice[#2]"].message == "second"
    assert set(result.unloaded) == {"test/broken.test.js", *["test/a b.test.js"] * (runner == "jest")}
    assert "Cannot find module './gone'" in result.unloaded["test/broken.test.js"].message
    assert result.reads["rates.csv"] == {"test/a b.test.js"}
    assert not any(path.endswith(".js") for path in result.reads)
    assert b"no database" in b"".join(output)


@every_runner
def test_what_only_leaves_out_is_skipped(tmp_path, runner, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    files = {"test/a.test.js": suite(runner, "it.only('one', () => {}); it('two', () => assert.fail());")}
    flag = {"node": " --test-only", "vitest": " --allowOnly"}.get(runner, "")
    result = play(project(tmp_path, runner, files), runner, SCRIPTS[runner] + flag)
    assert (result.exit_code, outcomes(result)) == (0, {"one": "passed", "two": "skipped"})


@every_runner
def test_source_that_exits_halfway_passes_nothing_after(tmp_path, runner):
    body = "it('one', () => {}); it('two', () => require('../quit.js')); it('three', () => assert.fail());"
    files = {"test/a.test.js": suite(runner, body), "quit.js": "process.exit(0);"}
    result = play(project(tmp_path, runner, files), runner)
    after = [outcomes(result).get(name) for name in ("two", "three")]
    assert after == ["failed", "failed"] if result.reported else runner == "jest"


def test_node_files_that_end_early_or_hold_no_tests(tmp_path):
    files = {
        "quit.js": "process.exit(0);",
        "test/quits.js": suite("node", "require('../quit.js'); it('one', () => {});"),
        "test/killed.js": suite("node", "it('one', () => process.reallyExit(0));"),
        "test/reset.js": suite(
            "node", "process.on('exit', () => (process.exitCode = 0)); it('hid', assert.fail);"
        ),
        "wrap.js": "const { emit } = process; process.emit = (...all) => emit.apply(process, all);",
        "test/wrapped.js": "require('../wrap.js');",
        "test/helper.js": "exports.assert = require('node:assert');",
        "test/script.js": "require('node:assert').ok(true);",
        "test/nested.js": suite("node", "it('outer', async (t) => { await t.test('inner', () => {}); });"),
    }
    result = play(project(tmp_path, "node", files), "node")
    assert {name: test.outcome for name, test in result.tests.items()} == {
        "test/reset.js::hid": "failed",
        "test/script.js::(script)": "passed",
        "test/nested.js::outer": "passed",
        "test/nested.js::outer::inner": "passed",
    }
    unloaded = {path: each.error for path, each in result.unloaded.items()}
    assert unloaded == {"test/quits.js": "Unfinished", "test/killed.js": "Unfinished"}


@pytest.mark.parametrize(
    ("runner", "asked"),
    [
        ("node", "node --test --test-name-pattern=one"),
        ("vitest", "npx vitest run -t one"),
        ("jest", "npm test -- -t one"),
        ("mocha", "npx mocha -g one"),
    ],
)
def test_a_filter_leaves_tests_unrun_not_skipped(tmp_path, runner, asked):
    root = project(tmp_path, runner, {"test/a.test.js": suite(runner, TWO)})
    invocation = match([Check(name="t", runner=runner, command="npm test")], asked.split(), ".", root)
    assert outcomes(run(invocation, root)) == {"one": "passed", "two": "not_run"}


@pytest.mark.parametrize("runner", ["vitest", "jest", "mocha"])
def test_a_listing_runs_nothing(tmp_path, runner):
    root = project(tmp_path, runner, {"test/a.test.js": suite(runner, TWO)})
    result = play(root, runner, selection=Selection(only=frozenset()))
    assert result.reported
    assert outcomes(result) == {"one": "not_run", "two": "not_run"}


@pytest.mark.parametrize(("runner", "flags"), [("vitest", "watch -u"), ("jest", "--watchAll -u")])
def test_a_run_never_watches_and_writes_only_new_snapshots(tmp_path, runner, flags, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    stored = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`old 1`] = `1`;\n"
    body = "it('old', () => expect(2).toMatchSnapshot()); it('new', () => expect(3).toMatchSnapshot());"
    snapshot = "test/__snapshots__/a.test.js.snap"
    root = project(tmp_path, runner, {"test/a.test.js": suite(runner, body), snapshot: stored})
    replay = play(root, runner, f"{runner} {flags}", workspace=tmp_path / "workspace")
    assert outcomes(replay) == {"old": "failed", "new": "failed"}
    assert (root / snapshot).read_text() == stored
    assert outcomes(play(root, runner, f"{runner} {flags}")) == {"old": "failed", "new": "passed"}
    assert all(each in (root / snapshot).read_text() for each in ("[`old 1`] = `1`", "[`new 1`] = `3`"))


@snapshot_runners
def test_an_unchecked_snapshot_counts_only_on_replay(tmp_path, runner, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    stored = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`one 1`] = `1`;\n"
    files = {"test/a.test.js": suite(runner, TWO), "test/__snapshots__/a.test.js.snap": stored}
    result = play(project(tmp_path / "copy", runner, files), runner, workspace=tmp_path / "workspace")
    assert (outcomes(result), result.unloaded) == ({"one": "skipped", "two": "passed"}, {})
    assert result.exit_code == 0 or runner == "jest"


@pytest.mark.parametrize(
    ("runner", "config", "reporter"),
    [
        (
            "vitest",
            {"vitest.config.mjs": "export default { test: { reporters: ['./own.cjs'], retry: 1 } };"},
            "module.exports = class { onInit() { console.log('own reporter'); } };",
        ),
        (
            "jest",
            {"jest.config.js": "module.exports = { reporters: ['./own.cjs'] };"},
            "module.exports = class { onRunStart() { console.log('own reporter'); } };",
        ),
        (
            "mocha",
            {".mocharc.json": '{"reporter": "./own.cjs", "retries": 1, "node-option": ["no-warnings"]}'},
            "module.exports = class { constructor() { console.log('own reporter'); } };",
        ),
    ],
    ids=["vitest", "jest", "mocha"],
)
def test_the_projects_reporter_and_retries_still_work(tmp_path, runner, config, reporter):
    body = "let tries = 0; it('one', () => assert.ok(tries++));"
    retry = "jest.retryTimes(1);" if runner == "jest" else ""
    files = {"test/a.test.js": suite(runner, retry + body), "own.cjs": reporter, **config}
    result = play(project(tmp_path, runner, files), runner)
    assert (result.reported, outcomes(result)) == (True, {"one": "passed"})
    assert "own reporter" in result.tail


def test_mocha_lists_the_other_files_when_one_does_not_load(tmp_path):
    files = {"test/a.js": "require('./gone');", "test/b.js": suite("mocha", TWO)}
    result = play(project(tmp_path, "mocha", files), "mocha")
    assert (result.exit_code, result.reported, list(result.unloaded)) == (1, True, ["test/a.js"])
    assert outcomes(result) == {"one": "not_run", "two": "not_run"}


def test_mocha_in_parallel(tmp_path):
    files = {
        "test/a.js": suite("mocha", TWO),
        "test/b.js": suite("mocha", "it('three', () => assert.fail());"),
    }
    result = play(project(tmp_path, "mocha", files), "mocha", "mocha --parallel --jobs 2")
    assert outcomes(result) == {"one": "passed", "two": "passed", "three": "failed"}
    assert result.tests["test/b.js::three"].error == "AssertionError"


def test_runs_that_a_test_starts_stay_silent(tmp_path):
    body = """it('outer', () => {
      const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
      const inner = require('node:child_process').spawnSync('node', ['--test', 'inner.js'], { env });
      assert.strictEqual(inner.status, 1);
    });"""
    files = {"test/a.js": suite("node", body), "inner.js": suite("node", "it('inner', () => assert.fail());")}
    result = play(project(tmp_path, "node", files), "node")
    assert (result.reported, outcomes(result)) == (True, {"outer": "passed"})


@pytest.mark.parametrize("command", ["npm test", "pnpm test", "make test"])
def test_behind_a_script_that_sets_node_options(tmp_path, command):
    need(command.split()[0])
    script = "NODE_OPTIONS=--no-warnings mocha || true"
    files = {
        "test/a.js": suite("mocha", "it('one', () => assert.fail());"),
        "Makefile": ".PHONY: test\ntest:\n\tnpm test\n",
    }
    result = play(project(tmp_path, "mocha", files, script), "mocha", command)
    assert (result.exit_code, result.reported, outcomes(result)) == (0, True, {"one": "failed"})


def test_the_daemons_own_run_reaches_every_runner(tmp_path):
    files = {
        "test/a.js": suite("mocha", "it('one', () => assert.fail()); it('two', () => {});"),
        "b.js": suite("node", "it('three', () => assert.fail());"),
        "c.js": suite("node", "it('four', () => {});"),
    }
    root = project(tmp_path, "mocha", files, "mocha --bail && node --test b.js && node --test c.js")
    assert outcomes(play(root, "mocha", "npm test")) == {"one": "failed", "two": "not_run"}
    result = play(root, "mocha", "npm test", selection=Selection())
    assert outcomes(result) == {"one": "failed", "two": "passed", "three": "failed", "four": "passed"}


@pytest.mark.parametrize("runner", ["node", "mocha"])
def test_a_replay_loads_commonjs_tests_in_a_package_that_became_modules(tmp_path, runner):
    files = {
        "package.json": package(type="module"),
        "src/index.js": "export const answer = 1;",
        "test/a.js": suite(runner, "it('one', () => assert.strictEqual(require('../src').answer, 1));"),
    }
    root = project(tmp_path / "copy", runner, files)
    assert list(play(root, runner).unloaded) == ["test/a.js"]
    assert outcomes(play(root, runner, workspace=tmp_path / "workspace")) == {"one": "passed"}


def test_a_script_that_starts_no_runner_reports_nothing(tmp_path):
    result = play(project(tmp_path, "node", {}, "echo ok"), "node", "npm test")
    assert (result.exit_code, result.reported) == (0, False)


def test_a_scratch_copy_has_its_own_packages_and_builds(tmp_path):
    def tree(answer):
        test = suite("mocha", "it('one', () => assert.strictEqual(require('@p/lib'), 'copy'));")
        build = "rm -f dist/lib.js && cp lib/source.js dist/lib.js && touch node_modules/.cache"
        return {
            "package.json": package("mocha dist/*.test.js", scripts={"pretest": f"{build} && npm ci"}),
            "lib/index.js": "module.exports = require('../dist/lib.js');",
            "lib/source.js": f"module.exports = '{answer}';",
            "src/a.test.ts": test,
        }

    built = {"dist/lib.js": "built", "dist/a.test.js": tree("")["src/a.test.ts"], "dist/new.test.js": "x"}
    workspace = write(tmp_path / "workspace", {**tree("workspace"), **built, "src/new.test.ts": "x"})
    for folder in (".bin", "@p"):
        (workspace / "node_modules" / folder).mkdir(parents=True)
    (workspace / "node_modules/@p/lib").symlink_to("../../lib")
    install(workspace, "mocha")
    copy = write(tmp_path / "copy", tree("copy"))
    for name in ("node_modules", "dist"):
        (copy / name).symlink_to(workspace / name)
    result = play(copy, "mocha", "npm test", workspace=workspace)
    assert {name: test.outcome for name, test in result.tests.items()} == {"src/a.test.ts::one": "passed"}
    assert (workspace / "dist/lib.js").read_text() == "built"
    assert not (workspace / "node_modules/.cache").exists()
