"""`cargo test`, with the cargo that is on PATH."""

import os
import shutil

import pytest

from checks.projects import need, write
from raebyesd.checks.detect import detect
from raebyesd.checks.drivers.libtest import Section
from raebyesd.checks.matching import match, whole
from raebyesd.checks.model import Check, Selection
from raebyesd.checks.running import run

CARGO = Check(name="cargo", command="cargo test", runner="cargo")
NO_DOCS = "[lib]\ndoctest = false\n"
ANSWER = {
    "src/lib.rs": "pub fn answer() -> u8 { 1 }\n#[test] fn a() { assert_eq!(answer(), 1) }\n#[test] fn b() {}"
}


def manifest(name="my-shop", more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def outcomes(result):
    return {name: test.outcome for name, test in result.tests.items()}


@pytest.fixture
def crate(tmp_path, monkeypatch):
    need("cargo")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("CARGO_PROFILE_DEV_DEBUG", "0")
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    return lambda files, more=NO_DOCS: write(
        tmp_path / "my café", {"Cargo.toml": manifest(more=more), **files}
    )


def test_each_kind_of_outcome_in_a_workspace(crate):
    library = """
        //! ```
        //! assert!(true);
        //! ```
        pub mod build;
        /// ```ignore
        /// ```
        /// ```compile_fail
        /// let _: u8 = "";
        /// ```
        pub struct Till;
        """
    module = """
        #[cfg(test)]
        mod tests {
            #[test] fn fails() { assert_eq!(1, 2, "wrong sum") }
            #[test] #[ignore = "slow"] fn slow() {}
            #[test] #[should_panic] fn panics() { panic!() }
            mod more;
        }
        """
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["till"]',
        "till/Cargo.toml": manifest(more='[[test]]\nname = "plain"\nharness = false'),
        "till/src/lib.rs": library,
        "till/src/build.rs": module.replace("\n", "\r\n"),
        "till/src/build/tests/more.rs": "#[test] fn r#type() {}",
        "till/tests/plain.rs": "fn main() {}",
    }
    root, shown = crate(files), []
    result = run(whole(*detect(root)), root, on_output=shown.append)
    assert outcomes(result) == {
        "till/src/build.rs::tests::fails": "failed",
        "till/src/build.rs::tests::slow": "skipped",
        "till/src/build.rs::tests::panics": "passed",
        "till/src/build/tests/more.rs::type": "passed",
        "till/tests/plain.rs::main": "passed",
        "till/src/lib.rs::doc[1]": "passed",
        "till/src/lib.rs::doc::Till[1]": "skipped",
        "till/src/lib.rs::doc::Till[2]": "passed",
    }, result.tail
    failure = result.tests["till/src/build.rs::tests::fails"]
    assert (failure.line, failure.error, "wrong sum" in failure.message) == (4, "AssertionError", True)
    assert (result.reported, result.exit_code, result.unloaded) == (True, 101, {})
    assert b"test build::tests::fails ... FAILED" in b"".join(shown)
    listed = run(whole(CARGO), root, selection=Selection(only=frozenset()))
    assert outcomes(listed) == dict.fromkeys(result.tests, "not_run")


def test_a_crate_that_does_not_compile_hides_no_other(crate):
    root = crate({**ANSWER, "tests/old.rs": "#[test] fn old() { my_shop::gone(); }"})
    assert not run(whole(CARGO), root).reported
    result = run(whole(CARGO), root, selection=Selection())
    assert (outcomes(result), result.reported) == (
        {"src/lib.rs::a": "passed", "src/lib.rs::b": "passed"},
        True,
    )
    (unloaded,) = result.unloaded.values()
    assert (unloaded.id, unloaded.error, "`gone`" in unloaded.message) == (
        "tests/old.rs",
        "CompileError",
        True,
    )
    write(root, {"src/lib.rs": "mod inner; fn broken(", "src/inner.rs": "#[test] fn c() {}"})
    assert {"src/inner.rs", "tests/old.rs"} <= run(whole(CARGO), root, selection=Selection()).unloaded.keys()


def test_an_early_exit_passes_nothing(crate):
    result = run(whole(CARGO), crate({"src/lib.rs": "#[test] fn a() { std::process::exit(0) }"}))
    assert (result.exit_code, outcomes(result)) == (0, {"src/lib.rs::a": "failed"})


def test_an_edit_with_its_time_put_back_is_built_and_nothing_else_is(crate):
    more = f'{NO_DOCS}[dependencies]\nparts = {{ path = "parts" }}'
    root = crate({**ANSWER, "parts/Cargo.toml": manifest("parts"), "parts/src/lib.rs": ""}, more)
    assert run(whole(CARGO), root).exit_code == 0
    again = run(whole(CARGO), root, selection=Selection(only=frozenset({"src/lib.rs::b"})))
    assert outcomes(again) == {"src/lib.rs::a": "not_run", "src/lib.rs::b": "passed"}
    assert "Compiling" not in again.tail
    file, before = root / "src/lib.rs", (root / "src/lib.rs").stat()
    file.write_text(file.read_text().replace("{ 1 }", "{ 2 }"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = run(whole(CARGO), root)
    assert result.tests["src/lib.rs::a"].outcome == "failed"
    assert "Compiling parts" not in result.tail


def test_a_test_binary_that_was_replaced_is_built_again(crate):
    root = crate(ANSWER)
    run(whole(CARGO), root)
    (binary,) = (each for each in root.glob("target/debug/deps/*") if not each.suffix)
    binary.write_text("#!/bin/sh\n")
    assert sorted(run(whole(CARGO), root).tests) == ["src/lib.rs::a", "src/lib.rs::b"]


def test_scratch_copies_behind_make_run_their_own_source_and_leave_the_workspace_alone(crate, tmp_path):
    need("make")
    root = crate({**ANSWER, "Makefile": "test:\n\tcargo -q test\n"})
    (root / "target").mkdir()
    check = Check(name="cargo", command="make test", runner="cargo", wrapper="env A=1")
    for answer, outcome in (("{ 2 }", "failed"), ("{ 1 }", "passed")):
        copy = shutil.copytree(root, tmp_path / outcome / root.name, ignore=lambda *_: ["target"])
        (copy / "target").symlink_to(root / "target")
        write(copy, {"src/lib.rs": ANSWER["src/lib.rs"].replace("{ 1 }", answer)})
        os.utime(copy / "src/lib.rs", (1e9, 1e9))
        result = run(whole(check), copy, workspace=root, selection=Selection())
        assert result.tests["src/lib.rs::a"].outcome == outcome, result.tail
    assert not list((root / "target").iterdir())


def summary(passed, failed):
    return f"test result: ok. {passed} passed; {failed} failed; 0 ignored; 0 measured; 0 filtered out"


@pytest.mark.parametrize(
    ("lines", "a", "b"),
    [
        (["test a ... printed", "ok", "noisetest b ... ok", summary(2, 0)], "passed", "passed"),
        (
            ["test a ... x", "FAILED", "test b ... ok", "failures:", "    a", summary(1, 1)],
            "failed",
            "passed",
        ),
        (["test a ... FAILED", "test a ... ok", "test b ... ok", summary(1, 1)], "failed", "passed"),
        (["test a ... ok", "test b ... "], "passed", "failed"),
        (["test a ... ok", "test b ... ok"], "failed", "failed"),
        (["test a ... ok", "test b ... ", summary(1, 0)], "passed", "failed"),
    ],
)
def test_output_that_tests_have_written_into(lines, a, b):
    section = Section("src/lib.rs")
    for line in ("running 2 tests", *lines):
        section.take(line)
    assert {row.name: row.outcome for row in section.rows(["a", "b"])} == {"a": a, "b": b}


WORKSPACE = {
    "Cargo.toml": manifest(more='[workspace]\nmembers = ["a"]\nexclude = ["alone"]'),
    **{f"{name}/Cargo.toml": manifest(name) for name in ("a", "alone")},
    **{f"{name}/src/lib.rs": "#[test] fn a() {}" for name in ("a", "alone")},
}


@pytest.mark.parametrize(
    ("cwd", "line", "expected"),
    [
        (".", "cargo test --offline -q", ("cargo", ".", "--workspace --offline -q", "whole")),
        (".", "cargo t -- --nocapture", ("cargo", ".", "--workspace -- --nocapture", "whole")),
        (".", "cargo test -p a --lib", ("cargo", ".", "-p a --lib", "unknown")),
        (".", "cargo test sums", ("cargo", ".", "--workspace -- sums", "narrowed")),
        ("a/src", "cargo test -q", ("cargo", "a", "-q", "unknown")),
        ("alone", "cargo test -q", ("cargo:alone", "alone", "-q", "whole")),
        *((".", line, None) for line in ("cargo build", "cargo test --no-run", "cargo +nightly test")),
        *((".", line, None) for line in ("cargo test --config a=b", "cargo test -- --list", "./cargo test")),
    ],
)
def test_which_commands_count(tmp_path, cwd, line, expected):
    found = match(detect(write(tmp_path, WORKSPACE)), line.split(), cwd, tmp_path)
    assert (found and (found.check.name, found.cwd, " ".join(found.argv[2:]), found.extent)) == expected
