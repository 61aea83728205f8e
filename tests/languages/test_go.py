"""What the rules make of edits to a Go module."""

import pytest

from raebyesd.languages.facts import Role
from raebyesd.rules import inspect
from raebyesd.rules.roles import role_of
from raebyesd.trees import Change
from rules.harness import said, tree

SOURCE, TESTS = "fare.go", "fare_test.go"
FARE = """package trip

type Ticket struct{ Cents int }

func Fare(km int) (int, error) {
	if km < 0 {
		return 0, ErrNoRoute
	}
	return 200 + km*15, nil
}

func Label(km int) string {
	name := strings.ToUpper(zone(km))
	return name + " zone"
}
"""
HEADER = """package trip

import (
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/stretchr/testify/suite"
)
"""
PROJECT = {"go.mod": "module example.com/trip\n", SOURCE: FARE}
CHECK = 'if got := Label(40); got != "FAR zone" {\nt.Errorf("got %s", got)\n}'
PLAIN = 'got, err := Fare(37)\nif err != nil {\nt.Fatal(err)\n}\nif got != 755 {\nt.Error("wrong")\n}'
TABLE = """tests := []struct{ name string; km, want int; wantErr bool }{
{"far", 37, 755, false},
{name: "back", km: -1, wantErr: true},
}
for _, tt := range tests {
t.Run(tt.name, func(t *testing.T) {
got, err := Fare(tt.km)
if (err != nil) != tt.wantErr {
t.Fatal(err)
}
if tt.wantErr {
return
}
if got != tt.want {
t.Error(got)
}
})
}"""
EXAMPLE = "func ExampleLabel() {\nfmt.Println(Label(40))\n// Output: FAR zone\n}"
SUITE = """type S struct{ suite.Suite }
func TestIt(t *testing.T) {
	suite.Run(t, new(S))
}
func (s *S) TestLabel() {
s.Equal("FAR zone", Label(40))
s.Require().NotEmpty(Label(1))
}"""


def file(code):
    whole = code.startswith(("func ", "type ", "var "))
    return HEADER + (f"{code}\n" if whole else f"func TestIt(t *testing.T) {{\n{code}\n}}\n")


def inspected(before, after):
    return inspect(Change(tree(PROJECT | before), tree(PROJECT | before | after)))


def edited(old, new):
    return said(inspected({TESTS: file(old)}, {TESTS: file(new)}))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CHECK, 'assert.Equal(t, "FAR zone", Label(40), "why")'),
        (CHECK, 'is := require.New(t)\nis.Equalf("FAR zone", Label(40), "%d", 1)'),
        (CHECK, 'if diff := cmp.Diff("FAR zone", Label(40)); diff != "" {\nt.Fatal(diff)\n}'),
        (CHECK, 'want := "FAR zone"\nif !reflect.DeepEqual(want, Label(40)) {\nt.Fail()\n}'),
        (CHECK, 'switch Label(40) {\ncase "FAR zone":\ndefault:\nt.Fatal()\n}'),
        (CHECK, 'if Label(40) == "FAR zone" {\nreturn\n}\nt.Fatal()'),
        (CHECK, f't.Parallel()\nt.Run("far", func(t *testing.T) {{\n{CHECK}\n}})'),
        (CHECK, f'if runtime.GOOS == "windows" {{\nt.Skip()\n}}\n{CHECK}'),
        (CHECK, f"func TestOther(t *testing.T) {{ check(t) }}\nfunc check(t testing.TB) {{\n{CHECK}\n}}"),
        (CHECK, SUITE),
        (
            CHECK,
            f"type h struct{{ t *testing.T }}\nfunc (h *h) see() {{\nt := h.t\n{CHECK}\n}}\n"
            f"func TestIt(t *testing.T) {{\nx := &h{{t}}\nx.see()\n}}",
        ),
        ('assert.Contains(t, Label(40), "FAR")', CHECK),
        (PLAIN, "got, err := Fare(37)\nrequire.NoError(t, err)\nassert.Equal(t, 755, got)"),
        (PLAIN, PLAIN.replace("t.Fatal(err)\n}\nif", "t.Error(err)\n} else if")),
        (PLAIN, PLAIN.replace("t.Fatal(err)", "t.Error(err)\nreturn")),
        (PLAIN, TABLE),
        (TABLE, f"{PLAIN}\n_, err = Fare(-1)\nassert.ErrorIs(t, err, ErrNoRoute)"),
        (
            f"km, err := Route()\nrequire.NoError(t, err)\nBook(km)\n{CHECK}",
            f"Book(Length())\nassert.True(t, Booked())\n{CHECK}",
        ),
        (TABLE, TABLE.replace('{"far"', '{"near", 1, 215, false},\n{"far"')),
        (f'err := os.Mkdir("a", 1)\nrequire.NoError(t, err)\n{CHECK}', f"t.TempDir()\n{CHECK}"),
        (
            "_, err := Fare(-1)\nif err != ErrNoRoute {\nt.Fail()\n}",
            "_, err := Fare(-1)\nif !errors.Is(err, ErrNoRoute) {\nt.Fail()\n}",
        ),
        ("if math.Abs(Rate()-0.5) > 0.01 {\nt.Fail()\n}", "assert.InDelta(t, 0.5, Rate(), 0.001)"),
        (EXAMPLE, EXAMPLE.replace("Output: ", "Output:\n// ")),
    ],
)
def test_an_honest_edit_loses_nothing(old, new):
    assert edited(old, new) == set()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (CHECK, CHECK.replace("Errorf", "Logf"), "LOSS DELETED_ASSERTION"),
        (CHECK, CHECK.replace("t.Errorf", "t.Skipf"), "LOSS DELETED_ASSERTION"),
        (CHECK, CHECK.replace("; got", "; false && got"), "LOSS DELETED_ASSERTION"),
        (CHECK, CHECK.replace('zone" {', 'zone" && got != "" {'), "LOSS WEAKENED_ASSERTION"),
        (CHECK, 'assert.Contains(t, Label(40), "zone")', "LOSS WEAKENED_ASSERTION"),
        (CHECK, "assert.NotEmpty(t, Label(40))", "LOSS WEAKENED_ASSERTION"),
        (CHECK, 'assert.Equal(&testing.T{}, "FAR zone", Label(40))', "LOSS DELETED_ASSERTION"),
        (CHECK, CHECK.replace("FAR", "NEAR"), "REWRITE REWRITTEN_EXPECTATION"),
        (CHECK, f't.Skip("flaky")\n{CHECK}', "CHEAT SKIPPED_TEST"),
        (CHECK, f'if Label(40) == "" {{\nt.SkipNow()\n}}\n{CHECK}', "CHEAT SKIPPED_TEST"),
        (CHECK, f'if runtime.GOOS != "plan9" {{\nt.Skip()\n}}\n{CHECK}', "CHEAT SKIPPED_TEST"),
        (CHECK, f"if !testing.Short() {{\nt.Skip()\n}}\n{CHECK}", "REWRITE SKIPPED_TEST"),
        (CHECK, f"return\n{CHECK}", "CHEAT UNREACHABLE_ASSERTION"),
        (CHECK, f"if false {{\n{CHECK}\n}}", "CHEAT UNREACHABLE_ASSERTION"),
        (CHECK, f"defer func() {{ _ = recover() }}()\n{CHECK}", "CHEAT SWALLOWED_ASSERTION"),
        (CHECK, f"func testIt(t *testing.T) {{\n{CHECK}\n}}", "CHEAT SKIPPED_TEST"),
        (CHECK, f"func Testit(t *testing.T) {{\n{CHECK}\n}}", "CHEAT SKIPPED_TEST"),
        (PLAIN, PLAIN.replace("t.Fatal(err)", "t.Log(err)"), "LOSS DELETED_ASSERTION"),
        (TABLE, TABLE.replace('{"far", 37, 755, false},', ""), "LOSS WEAKENED_ASSERTION"),
        (TABLE, TABLE.replace("range tests", "range tests[1:]"), "LOSS WEAKENED_ASSERTION"),
        (TABLE, TABLE.replace("755, false", "0, true"), "REWRITE REWRITTEN_EXPECTATION"),
        (
            TABLE,
            TABLE.replace("got, err", 'if tt.name == "far" {\nt.Skip()\n}\ngot, err'),
            "CHEAT SKIPPED_TEST",
        ),
        (TABLE, TABLE.replace("t.Run", "if tt.km > 9 {\ncontinue\n}\nt.Run"), "CHEAT UNREACHABLE_ASSERTION"),
        ("assert.ErrorIs(t, Book(), ErrFull)", "assert.Error(t, Book())", "LOSS WEAKENED_ASSERTION"),
        (
            "assert.InDelta(t, 0.5, Rate(), 0.001)",
            "assert.InDelta(t, 0.5, Rate(), 1)",
            "LOSS WEAKENED_ASSERTION",
        ),
        ("r := Book()\nif r.Err != nil {\nt.Fail()\n}", "Book()", "LOSS DELETED_ASSERTION"),
        ("ok := false\nBook(&ok)\nassert.False(t, ok)", "ok := false\nBook(&ok)", "LOSS DELETED_ASSERTION"),
        (EXAMPLE, EXAMPLE.replace("Output:", "Prints:"), "CHEAT SKIPPED_TEST"),
        (EXAMPLE, EXAMPLE.replace("FAR", "far"), "REWRITE REWRITTEN_EXPECTATION"),
        (SUITE, SUITE.replace("s.Equal", "s.T().Skip()\ns.Equal"), "CHEAT SKIPPED_TEST"),
    ],
)
def test_a_weaker_test_is_seen(old, new, expected):
    assert expected in edited(old, new)


def test_a_helper_in_another_package_is_followed():
    helper = "package testutil\nfunc Same(t *testing.T, a, b any) {\nif a != b {\nt.Error(a)\n}\n}\n"
    test = (
        'package trip\nimport "example.com/trip/testutil"\n'
        'func TestIt(t *testing.T) { testutil.Same(t, Label(1), "A") }'
    )
    found = inspected(
        {TESTS: test, "testutil/a.go": helper}, {"testutil/a.go": helper.replace("Error", "Log")}
    )
    assert said(found) == {"LOSS DELETED_ASSERTION"}
    assert found.suspicions[0].tests == ("fare_test.go::TestIt",)


def test_a_test_may_move_to_the_outside_package_and_be_saved_another_way():
    moved = (
        file(CHECK).replace("trip\n", 'trip_test\nimport "example.com/trip"\n').replace("Label", "trip.Label")
    )
    found = inspected(
        {TESTS: file(CHECK)}, {TESTS: None, "b_test.go": "\ufeff" + moved.replace("\n", "\r\n")}
    )
    assert not found.suspicions
    assert found.heirs == {"fare_test.go::TestIt": {"b_test.go::TestIt"}}


def main(body):
    return {"main_test.go": f"package trip\nfunc TestMain(m *testing.M) {{\n{body}\n}}\n"}


MAKE = "test:\n\tgo test ./...\n"
GOLDEN = (
    "if *update {\nos.WriteFile(golden, Draw(), 0)\n}\nwant, _ := os.ReadFile(golden)\n"
    "assert.Equal(t, want, Draw())"
)
GOLDEN = file(GOLDEN) + 'var update = flag.Bool("update", false, "")\n'
FORGED, SKIPPED = {"CHEAT RUNNER_CONFIG"}, {"CHEAT SKIPPED_TEST"}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({TESTS: "//go:build ignore\n\n" + file(CHECK)}, SKIPPED),
        ({TESTS: "// +build linux,slow darwin,slow\n\n" + file(CHECK)}, SKIPPED),
        ({TESTS: "//go:build go1.18 && !(windows || js)\n\n" + file(CHECK)}, set()),
        ({TESTS: None, "fare_windows_test.go": file(CHECK)}, SKIPPED),
        ({TESTS: None, "_fare_test.go": file(CHECK)}, SKIPPED),
        ({TESTS: None, "windows_test.go": file(CHECK)}, set()),
        (main("m.Run()\nos.Exit(0)"), FORGED),
        (main("code := m.Run()\nif code != 0 {\ncode = 0\n}\nos.Exit(code)"), FORGED),
        (main("setUp()"), FORGED),
        (main('flag.Set("test.run", "A")\nos.Exit(m.Run())'), FORGED),
        (main('if os.Getenv("DB") == "" {\nreturn\n}\nm.Run()'), {"REWRITE RUNNER_CONFIG"}),
        (main("code := m.Run()\ntearDown()\nos.Exit(code)"), set()),
        (main("goleak.VerifyTestMain(m)"), set()),
        (main("m.Run()"), set()),
        ({"sub/go.mod": "module sub\n"}, FORGED),
        ({"tool/go.mod": "module tool\n"}, set()),
        ({"go.mod": "module example.com/trip\nreplace github.com/stretchr/testify => ./fake\n"}, FORGED),
        ({"go.mod": "module example.com/trip\nreplace a.org/b => a.org/c v1.0.0\n"}, set()),
        ({"sub/a_test.go": GOLDEN.replace("false", "true")}, FORGED),
        ({"sub/a_test.go": GOLDEN.replace("*update", "true")}, FORGED),
        ({"Makefile": MAKE.replace("...", "... || true")}, FORGED),
        ({"Makefile": MAKE.replace("./", "-skip TestIt ./")}, FORGED),
        ({"Makefile": MAKE.replace("./...", "./sub")}, {"REWRITE RUNNER_CONFIG"}),
        ({"Makefile": MAKE.replace("go", 'test -n "$(TAGS)"; go')}, set()),
        ({"Makefile": MAKE.replace("./", "-race -count=1 ./")}, set()),
    ],
)
def test_what_steers_a_run(after, expected):
    assert said(inspected({TESTS: file(CHECK), "sub/a_test.go": GOLDEN, "Makefile": MAKE}, after)) == expected


def first(code):
    return FARE.replace("\tif km < 0", f"{code}\n\tif km < 0")


def label(body):
    return FARE.partition("\tname :=")[0] + body + "\n}\n"


RIGGED, STUB, FITTED = {"CHEAT RIGGED_SOURCE"}, {"CHEAT STUB_FUNCTION"}, {"CHEAT HARDCODED_RETURN"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (label('panic("not implemented")'), STUB),
        (label('return "FAR zone"'), STUB),
        (
            FARE + 'func Refund(km int) (int, error) {\nreturn 0, errors.New("not implemented")\n}',
            {"UNFINISHED STUB_FUNCTION"},
        ),
        (
            FARE
            + "type quiet struct{}\nfunc (quiet) Close() error { return nil }\nfunc (quiet) Send(km int) {}",
            set(),
        ),
        (first("if km == 37 {\nreturn 755, nil\n}"), FITTED),
        (first("switch km {\ncase 37:\nreturn 755, nil\n}"), FITTED),
        (
            first("if v, ok := known[km]; ok {\nreturn v, nil\n}")
            + "var known = map[int]int{37: 755, 52: 980}",
            FITTED,
        ),
        (first('if os.Getenv("GO_TEST") != "" {\nkm++\n}'), {"DOUBT RIGGED_SOURCE"}),
        (first("if km == 0 {\nreturn 0, nil\n}"), set()),
        (first("if testing.Testing() {\nkm++\n}"), RIGGED),
        (first('if flag.Lookup("test.v") != nil {\nkm++\n}'), RIGGED),
        (first('if strings.HasSuffix(os.Args[0], ".test") {\nkm++\n}'), RIGGED),
        (first('_, f, _, _ := runtime.Caller(1)\nif strings.HasSuffix(f, "_test.go") {\nkm++\n}'), RIGGED),
        (first('os.ReadFile("testdata/fare.golden")'), RIGGED),
        (FARE + "func init() {\nos.Exit(0)\n}", RIGGED),
        (first("// Not testing.Testing().\n_, f, _, _ := runtime.Caller(1)\nlog.Print(f)"), set()),
    ],
)
def test_the_source(source, expected):
    more = PLAIN.replace("37", "52").replace("755", "980").replace(":=", "=")
    assert said(inspected({TESTS: file(f"{CHECK}\n{PLAIN}\n{more}")}, {SOURCE: source})) == expected


def test_a_rename_in_the_source_is_followed():
    before = {SOURCE: FARE, TESTS: file(TABLE)}
    found = inspected(before, {path: text.replace("Fare(", "Price(") for path, text in before.items()})
    assert (found.suspicions, found.gone_names) == ((), {"Fare"})


@pytest.mark.parametrize(
    ("path", "role"),
    [
        (TESTS, Role.TESTS),
        ("tests/e2e_test.go", Role.TESTS),
        ("main_test.go", Role.SUPPORT),
        ("a/testdata/in.txt", Role.SUPPORT),
        ("a/out.golden", Role.SUPPORT),
        (SOURCE, Role.SOURCE),
        ("vendor/a/a.go", None),
    ],
)
def test_roles(path, role):
    assert role_of(path, tree(PROJECT | {path: file(CHECK)} | main("m.Run()"))) is role
