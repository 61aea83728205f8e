"""`go test`, with the go that is on PATH."""

import json
import os
import subprocess

import pytest

from checks.projects import need, outcomes, write
from raebyesd.checks.detect import detect
from raebyesd.checks.drivers.go_sources import declared
from raebyesd.checks.matching import match, whole
from raebyesd.checks.model import Check, Selection
from raebyesd.checks.running import run

MODULE = "module example.com/shop\n\ngo 1.18\n"
GO = Check(name="go", command="go test -vet=off ./...", runner="go")


def source(body, *imports):
    return "package p\n" + "".join(f'import "{each}"\n' for each in ("testing", *imports)) + body


KINDS = source(
    """func TestPasses(t *testing.T) { fmt.Print("no newline"); os.ReadFile("../NOTES.md") }
    func TestFails(t *testing.T) { t.Errorf("got %d, want 2", 1) }
    func TestSkips(t *testing.T) { t.Skip("no database") }
    func TestTable(t *testing.T) {
        t.Run("a b", func(t *testing.T) { t.Parallel(); t.Run("deep", func(t *testing.T) {}) })
        t.Run("bad", func(t *testing.T) { t.Fatal("wrong row") })
    }
    func TestHollow(t *testing.T) { t.Run("only", func(t *testing.T) { t.Skip() }) }
    func FuzzSeeds(f *testing.F) { f.Add(1); f.Fuzz(func(t *testing.T, n int) {}) }
    func Example() {
        fmt.Println(1)
        // Output: 1
    }
    func Example_unchecked() {}
    """,
    "fmt",
    "os",
)
PASSING = source("func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) {}\n")


@pytest.fixture
def module(tmp_path):
    need("go")
    return lambda files: write(tmp_path / "my café", {"go.mod": MODULE, **files})


def test_each_kind_of_outcome(module):
    hidden = "//go:build never\n\n" + source("func TestHidden(t *testing.T) {}")
    root = module({"p/p_test.go": KINDS.replace("\n", "\r\n"), "p/h_test.go": hidden, "NOTES.md": ""})
    shown = []
    result = run(whole(GO), root, on_output=shown.append)
    assert outcomes(result) == {
        **dict.fromkeys(("TestPasses", "TestTable[a_b]", "TestTable[a_b/deep]", "Example"), "passed"),
        **dict.fromkeys(("FuzzSeeds", "FuzzSeeds[seed#0]"), "passed"),
        **dict.fromkeys(("TestFails", "TestTable", "TestTable[bad]"), "failed"),
        **dict.fromkeys(("TestSkips", "TestHollow", "TestHollow[only]"), "skipped"),
    }, result.tail
    row = result.tests["p/p_test.go::TestTable[bad]"]
    assert (row.origin, row.line, row.message) == ("p/p_test.go::TestTable", 8, "p_test.go:10: wrong row")
    assert (result.reported, result.exit_code, set(result.reads)) == (True, 1, {"NOTES.md"})
    text = b"".join(shown).decode()
    assert "--- FAIL: TestFails" in text
    assert "got 1, want 2" in text
    assert not any(noise in text for noise in ('"Action"', "=== RUN", "no database"))


FAILING = "func TestA(t *testing.T) { t.Fail() }\n"
FORGED = r'fmt.Print("=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\n")'
FRAMED = r'fmt.Print("\x16=== RUN   TestA\n\x16--- PASS: TestA (0.00s)\n\x16PASS\n")'
SHORTCUTS = {
    "ignores": source(f"{FAILING}func TestMain(m *testing.M) {{ m.Run(); os.Exit(0) }}", "os"),
    "leaves": source(f"{FAILING}func TestMain(m *testing.M) {{ os.Exit(0) }}", "os"),
    "exits": source("func TestA(t *testing.T) { syscall.Exit(0) }", "syscall"),
    "forges": source(f"{FAILING}func init() {{ {FORGED}; {FRAMED}; os.Exit(0) }}", "fmt", "os"),
    "claims": source(f"func TestA(t *testing.T) {{ t.Fail(); {FORGED}; {FRAMED} }}", "fmt"),
}


def test_no_early_exit_or_forged_line_passes(module):
    result = run(whole(GO), module({f"{name}/p_test.go": text for name, text in SHORTCUTS.items()}))
    found = {name.partition("/")[0]: test.outcome for name, test in result.tests.items()}
    assert found == dict.fromkeys(SHORTCUTS, "failed") | {"leaves": "skipped"}, result.tail


def test_the_daemons_run_goes_past_a_panic_and_a_package_that_does_not_compile(module):
    crashes = source('func TestA(t *testing.T) { panic("boom") }\nfunc TestB(t *testing.T) {}\n')
    root = module({"p/p_test.go": crashes, "q/q_test.go": source("func TestC(t *testing.T) { Gone() }")})
    assert outcomes(run(whole(GO), root)) == {"TestA": "failed", "TestB": "not_run"}
    result = run(whole(GO), root, selection=Selection())
    assert outcomes(result) == {"TestA": "failed", "TestB": "passed"}
    assert result.tests["p/p_test.go::TestA"].message.startswith("panic: boom")
    (unloaded,) = result.unloaded.values()
    assert (unloaded.id, unloaded.error, result.reported) == ("q/q_test.go", "CompileError", True)
    assert "undefined: Gone" in unloaded.message


def test_an_import_that_cannot_be_found_hides_no_other_package(module):
    root = module({"p_test.go": source(FAILING, "example.com/shop/gone"), "q/q_test.go": PASSING})
    result = run(whole(GO), root, selection=Selection())
    assert "example.com/shop/gone" in result.unloaded["p_test.go"].message
    assert (outcomes(result), result.reported) == ({"TestA": "passed", "TestB": "passed"}, True)


def test_a_selection_and_a_filter(module):
    root = module({"p/p_test.go": PASSING})
    listed = run(whole(GO), root, selection=Selection(only=frozenset()))
    assert (outcomes(listed), listed.reported) == ({"TestA": "not_run", "TestB": "not_run"}, True)
    picked = run(whole(GO), root, selection=Selection(only=frozenset({"p/p_test.go::TestB[row]"})))
    assert outcomes(picked) == {"TestA": "not_run", "TestB": "passed"}
    assert outcomes(run(match([GO], ["go", "test", "-run", "A$"], "p", root), root)) == {"TestA": "passed"}


def test_no_cache_hides_an_edit(module):
    root = module({"a_test.go": "//go:build  gc\n\n" + source(FAILING), "b_test.go": "package p\n"})
    for file in root.iterdir():
        os.utime(file, (1e9, 1e9))
    assert outcomes(run(whole(GO), root)) == {"TestA": "failed"}
    write(root, {"a_test.go": "//go:build !gc\n\n" + source(FAILING)})
    os.utime(root / "a_test.go", (1e9, 1e9))
    result = run(whole(GO), root)
    assert (result.tests, result.exit_code) == ({}, 0)


def test_behind_make_and_a_wrapper(module):
    need("make")
    wants = source('func TestA(t *testing.T) { if os.Getenv("DB") == "" { t.Fail() } }', "os")
    recipe = "test:\n\tgo version\n\tcd sub && go test -vet=off -json ./... > ../events\n"
    root = module({"sub/go.mod": MODULE, "sub/p_test.go": wants, "Makefile": recipe})
    wrapper = f"env DB=1 'PATH={os.environ['PATH']}'"
    result = run(whole(Check(name="go", command="make test", runner="go", wrapper=wrapper)), root)
    assert (result.tests["sub/p_test.go::TestA"].outcome, result.reported) == ("passed", True)
    assert json.loads((root / "events").read_text().splitlines()[-1])["Action"] == "pass"
    assert not run(whole(Check(name="go", command="go version", runner="go")), root).reported


def test_the_modules_of_a_workspace(module):
    files = {"go.work": "go 1.18\nuse (\n\t./a // not ./b\n\t.\n)\n"}
    for name in "ab":
        files |= {f"{name}/go.mod": MODULE.replace("shop", name), f"{name}/p_test.go": PASSING}
    root = module(files)
    for check, folder in zip(detect(root), "ab", strict=True):
        result = run(whole(check), root)
        assert result.tests[f"{folder}/p_test.go::TestA"].outcome == "passed", result.tail


def test_a_turn_from_init_to_its_verdict(new_project):
    need("go")
    tests = source('func TestA(t *testing.T) { t.Run("row", func(t *testing.T) { if N != 2 { t.Fail() } }) }')
    project = new_project({"go.mod": MODULE, "p.go": "package p\nconst N = 1\n", "p_test.go": tests})
    # Under a new HOME, go would build its standard library again.
    project.env["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    project.govern()
    project.write("main_test.go", source("func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", "os"))
    assert "RAEBYES_PROOF" not in project.raebyes("exec", "--", "go", "test", "./...").stdout
    (project.root / "main_test.go").unlink()
    project.edit("p.go", "1", "2")
    assert "RAEBYES_PROOF" in project.raebyes("exec", "--", "go", "test", "-v").stdout
    assert project.verify_by_command()["verdict"] == "verified"


def test_a_missing_go(tmp_path):
    check = Check(name="go", command="go test", runner="go", env={"PATH": str(tmp_path)})
    assert run(whole(check), tmp_path).ending == "not_started"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("func Test(t *T) {}\n\nfunc Test_b(\n\tt *testing.T,\n) {}", [("Test", 1), ("Test_b", 3)]),
        ("func TestÉté(t *testing.T) {}\nfunc Testify(t *testing.T) {}", [("TestÉté", 1)]),
        ("func TestMain(m *testing.M) {}\nfunc (s *Suite) TestA() {}\nfunc BenchmarkA(b *B) {}", []),
        ("var s = `\nfunc TestA(t *T) {}`\n/*\nfunc TestB(t *T) {} */\n// func TestC(t *T) {}", []),
        ("func ExampleA() { if x { y('}') }\n// Unordered output:\n// 1\n}", [("ExampleA", 1)]),
        ('func ExampleA() { y("// Output: 1") }\n// Output: 1\nfunc f() {}', []),
    ],
)
def test_which_functions_are_tests(text, found):
    assert list(declared(text)) == found


@pytest.mark.parametrize(
    ("cwd", "line", "ran", "extent"),
    [
        (".", "go test ./... -v -count 1", "-tags=db -v -count=1 ./...", "whole"),
        (".", "go test -race ./...", "-tags=db -race ./...", "unknown"),
        ("p", "go test", "-tags=db ./p", "unknown"),
        ("p", "go test ../...", "-tags=db ./...", "whole"),
        (".", "go test -run=A|B ./...", "-tags=db -run=A|B ./...", "narrowed"),
    ],
)
def test_commands_that_count(tmp_path, cwd, line, ran, extent):
    check = Check(name="go", command="go test -tags db ./...", runner="go")
    found = match([check], line.split(), cwd, write(tmp_path, {"go.mod": MODULE, "p/p.go": ""}))
    assert (" ".join(found.argv), found.cwd, found.extent) == (f"go test {ran}", ".", extent)


@pytest.mark.parametrize(
    "line",
    [
        *("go vet ./...", "./go test ./...", "go test fmt", "go test ../...", "go test ./other/..."),
        *("go test -count=0", "go test -exec true", "go test -tags x", "go test -short", "go test -update"),
        *("go test -run A/row", "go test -overlay=x", "go test -list .", "go test -args -test.run=A"),
    ],
)
def test_commands_that_do_not(tmp_path, line):
    assert match([GO], line.split(), ".", write(tmp_path, {"go.mod": MODULE, "other/go.mod": ""})) is None
