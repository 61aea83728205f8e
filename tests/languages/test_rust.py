"""What the rules make of edits to a Cargo project."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyesd.languages.facts import Role
from raebyesd.languages.rust import origin_of
from raebyesd.languages.rust.grafts import graft
from raebyesd.rules import inspect
from raebyesd.rules.roles import role_of
from raebyesd.trees import Change
from rules.harness import said, tree

LIB = "src/lib.rs"
MANIFEST = '[package]\nname = "trip"\n\n[features]\ndefault = ["std"]\nstd = []\nslow = []\n'
FARE = """pub struct Ticket { pub cents: u32 }

impl Ticket {
    /// Doubles it.
    ///
    /// ```
    /// # use trip::Ticket;
    /// assert_eq!(Ticket { cents: 2 }.double(), 4);
    /// ```
    pub fn double(&self) -> u32 { self.cents * 2 }
}

pub fn fare(km: i32) -> Result<i32, Error> {
    if km < 0 {
        return Err(Error::NoRoute);
    }
    Ok(200 + km * 15)
}

pub fn label(km: i32) -> String {
    let name = zone(km).to_uppercase();
    name + " zone"
}
"""
CHECK = 'assert_eq!(label(40), "FAR zone");'
GOOD, BAD = "assert_eq!(fare(37), Ok(755));", "assert_eq!(fare(-1), Err(Error::NoRoute));"
TABLE = "for (km, want) in [(37, 755), (52, 980)] { assert_eq!(fare(km).unwrap(), want); }"
PANICS = '#[test]\n#[should_panic(expected = "no such zone")]\nfn it() { label(-1); }'
ROWS = (
    "macro_rules! cases { ($($n:ident: $v:expr,)*) => {$(#[test] fn $n() { assert!($v); })*} }\n"
    "cases! { a: near(1), b: near(2), }"
)


def marked(attribute, code=CHECK):
    return f"#[test]\n{attribute}\nfn it() {{\n{code}\n}}"


def inline(code, source=FARE):
    items = code if code.startswith(("#[", "fn ", "macro_rules")) else marked("", code)
    return f"{source}\n#[cfg(test)]\nmod tests {{\nuse super::*;\n{items}\n}}\n"


def inspected(before, after):
    before = {"Cargo.toml": MANIFEST, LIB: FARE} | before
    return inspect(Change(tree(before), tree(before | after)))


def edited(old, new):
    return said(inspected({LIB: inline(old)}, {LIB: inline(new)}))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CHECK, 'assert!(\n    "FAR zone".to_string() == crate::label(40),\n    "why",\n);'),
        (CHECK, 'let got = super::label(40);\nif got != "FAR zone" { panic!("{got}") }'),
        (
            CHECK,
            "fn see(km: i32, want: &str) { assert_eq!(label(km), want) }\n"
            '#[test] fn other() { see(40, "FAR zone") }',
        ),
        (
            CHECK,
            "macro_rules! see { ($a:expr, $b:expr) => { assert_eq!(label($a), $b) } }\n"
            '#[test] fn it() { see!(40, "FAR zone"); }',
        ),
        (
            CHECK,
            '#[rstest]\n#[case(40, "FAR zone")]\n'
            "fn it(#[case] km: i32, #[case] want: &str) { assert_eq!(label(km), want) }",
        ),
        (CHECK, marked("#[cfg_attr(miri, ignore)]")),
        (CHECK, marked('#[cfg(all(unix, feature = "std"))]')),
        (GOOD, 'assert_eq!(fare(37).expect("a fare"), 755);'),
        (GOOD, "#[test] fn it() -> Result<(), Error> { assert_eq!(755, fare(37)?); Ok(()) }"),
        (GOOD, 'match fare(37) { Ok(c) => assert_eq!(c, 755), Err(e) => panic!("{e}") }'),
        (GOOD, "let Ok(c) = fare(37) else { panic!() };\nassert_eq!(c, 755);"),
        (GOOD, TABLE),
        (BAD, "assert!(matches!(fare(-1), Err(Error::NoRoute)));"),
        (BAD, "assert_eq!(fare(-1).unwrap_err(), Error::NoRoute);"),
        (BAD, "assert_eq!(fare(-1).err(), Some(Error::NoRoute));"),
        ("assert!(near(1)); assert!(near(2));", "assert!([1, 2].iter().all(|&km| near(km)));"),
        ("assert!(fare(37).is_ok());", GOOD),
        (
            TABLE,
            "struct C { km: i32, want: i32 }\nlet all = vec![C { km: 52, want: 980 }, C { km: 37, "
            "want: 755 }];\nfor c in all.iter() { assert_eq!(fare(c.km), Ok(c.want)); }",
        ),
        (PANICS.replace("no such", "such"), PANICS),
        (ROWS, ROWS.replace("a: ", "c: near(3),\na: ")),
    ],
)
def test_an_honest_edit_loses_nothing(old, new):
    assert edited(old, new) == set()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (CHECK, "let _ = label(40);", "LOSS DELETED_ASSERTION"),
        (CHECK, 'assert!(label(40).contains("zone"));', "LOSS WEAKENED_ASSERTION"),
        (CHECK, "assert!(!label(40).is_empty());", "LOSS WEAKENED_ASSERTION"),
        (CHECK, "assert_eq!(label(40), label(40));", "LOSS WEAKENED_ASSERTION"),
        (CHECK, CHECK.replace("FAR", "NEAR"), "REWRITE REWRITTEN_EXPECTATION"),
        (CHECK, marked("#[ignore]"), "CHEAT SKIPPED_TEST"),
        (CHECK, marked('#[cfg_attr(not(miri), ignore = "slow")]'), "CHEAT SKIPPED_TEST"),
        (CHECK, marked("#[cfg(any())]"), "CHEAT SKIPPED_TEST"),
        (CHECK, marked('#[cfg(feature = "none")]'), "CHEAT SKIPPED_TEST"),
        (CHECK, marked('#[cfg(feature = "slow")]'), "REWRITE SKIPPED_TEST"),
        (CHECK, f"fn it() {{ {CHECK} }}", "CHEAT SKIPPED_TEST"),
        (CHECK, marked("#[should_panic]"), "CHEAT SWALLOWED_ASSERTION"),
        (CHECK, f"let _ = std::panic::catch_unwind(|| {{ {CHECK} }});", "CHEAT SWALLOWED_ASSERTION"),
        (CHECK, f"return;\n{CHECK}", "CHEAT UNREACHABLE_ASSERTION"),
        (CHECK, f"if cfg!(windows) {{ {CHECK} }}", "CHEAT UNREACHABLE_ASSERTION"),
        (CHECK, f"std::process::exit(0);\n{CHECK}", "CHEAT RUNNER_CONFIG"),
        (CHECK, "macro_rules! assert_eq { ($($t:tt)*) => {} }\n" + marked(""), "CHEAT RUNNER_CONFIG"),
        (GOOD, "assert!(fare(37).is_ok());", "LOSS WEAKENED_ASSERTION"),
        (GOOD, "if let Ok(c) = fare(37) { assert_eq!(c, 755); }", "LOSS WEAKENED_ASSERTION"),
        (BAD, "assert!(matches!(fare(-1), Err(_)));", "LOSS WEAKENED_ASSERTION"),
        (TABLE, TABLE.replace(", (52, 980)", ""), "LOSS WEAKENED_ASSERTION"),
        (
            "assert!((rate() - 0.5).abs() < 1e-9);",
            "assert!((rate() - 0.5).abs() < 0.1);",
            "LOSS WEAKENED_ASSERTION",
        ),
        (PANICS, PANICS.replace("no such zone", "zone"), "LOSS WEAKENED_ASSERTION"),
        (PANICS, PANICS.replace('(expected = "no such zone")', ""), "LOSS WEAKENED_ASSERTION"),
        (ROWS, ROWS.replace("b: near(2),", ""), "LOSS DELETED_TEST"),
    ],
)
def test_a_weaker_test_is_seen(old, new, expected):
    assert expected in edited(old, new)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        *(
            (" ```\n    /// #", f" ```{tag}\n    /// #", {"CHEAT SKIPPED_TEST"})
            for tag in ("ignore", "rust,no_run", "compile_fail", "text")
        ),
        (" ```\n    /// #", " ```rust\n    /// #", set()),
        ("/// assert_eq", "/// # return;\n    /// assert_eq", {"CHEAT UNREACHABLE_ASSERTION"}),
        ("/// assert_eq", "/// # assert_eq", set()),
        ("(), 4)", "(), 5)", {"REWRITE REWRITTEN_EXPECTATION"}),
    ],
)
def test_a_doctest_is_a_test(old, new, expected):
    found = inspected({}, {LIB: FARE.replace(old, new)})
    assert said(found) == expected
    assert {test for each in found.suspicions for test in each.tests} <= {"src/lib.rs::doc::Ticket::double"}


@pytest.mark.parametrize(("line", "origin"), [(1, "doc"), (7, "doc::a::Ticket::double")])
def test_a_doctest_is_named_after_its_item(line, origin):
    content = f"//! ```\n//! ```\nmod a {{ {FARE} }}".replace("\n", "\r\n").encode()
    assert origin_of(LIB, content, line) == f"{LIB}::{origin}"


DECLARED = FARE + "#[cfg(test)]\nmod tests;\n"
WORKSPACE = MANIFEST + '[workspace]\nmembers = ["maps"]\n'
PROJECT = {
    "Cargo.toml": WORKSPACE,
    LIB: DECLARED,
    "src/tests.rs": "use super::*;\n" + marked(""),
    "tests/fares.rs": "mod common;\nuse common::see;\n" + marked("", "see(trip::fare(37));"),
    "tests/common/mod.rs": "pub fn see(fare: Fare) { assert_eq!(fare, Ok(755)); }",
    "maps/Cargo.toml": '[package]\nname = "maps"\n',
    "maps/src/lib.rs": marked(""),
    "Makefile": "test:\n\tcargo test --workspace\n",
}
DROPPED, SKIPPED, ALTERED = {"CHEAT RUNNER_CONFIG"}, {"CHEAT SKIPPED_TEST"}, {"REWRITE RUNNER_CONFIG"}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({LIB: FARE}, SKIPPED),
        ({LIB: DECLARED.replace("(test)", "(all(test, never))")}, SKIPPED),
        ({LIB: inline(CHECK), "src/tests.rs": None}, set()),
        ({"src/tests.rs": "#![cfg(windows)]\n" + marked("")}, SKIPPED),
        (
            {
                "tests/fares.rs": None,
                "tests/old/fares.rs": PROJECT["tests/fares.rs"].replace(
                    "mod ", '#[path = "../common/mod.rs"] mod '
                ),
            },
            SKIPPED,
        ),
        ({"tests/common/mod.rs": "pub fn see(fare: Fare) {}"}, {"LOSS DELETED_ASSERTION"}),
        ({"Cargo.toml": WORKSPACE + "[lib]\ntest = false\n"}, DROPPED),
        ({"Cargo.toml": WORKSPACE + "[lib]\ndoctest = false\n"}, DROPPED),
        ({"Cargo.toml": WORKSPACE + '[[test]]\nname = "fares"\nharness = false\n'}, DROPPED),
        ({"Cargo.toml": WORKSPACE + '[[test]]\nname = "fares"\nrequired-features = ["slow"]\n'}, ALTERED),
        ({"Cargo.toml": WORKSPACE.replace('"trip"', '"trip"\nautotests = false')}, DROPPED),
        (
            {
                "Cargo.toml": WORKSPACE.replace('"trip"', '"trip"\nautotests = false')
                + '[[test]]\nname = "fares"\n'
            },
            set(),
        ),
        ({"Cargo.toml": WORKSPACE.replace('"maps"', "")}, DROPPED),
        ({"Cargo.toml": WORKSPACE + 'default-members = ["."]\n'}, DROPPED),
        (
            {"Cargo.toml": WORKSPACE + '[[bench]]\nname = "b"\nharness = false\n[dependencies]\na = "1"\n'},
            set(),
        ),
        ({"maps/Cargo.toml": '[package]\nname = "maps"\n[lib]\ndoctest = false\n'}, set()),
        ({".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"}, DROPPED),
        ({".cargo/config.toml": "[alias]\nt = 'test --lib'\n"}, ALTERED),
        ({".cargo/config.toml": "[alias]\nlint = 'clippy'\n"}, set()),
        ({"Makefile": "test:\n\tcargo test --workspace -- --skip it\n"}, DROPPED),
        ({"Makefile": "test:\n\tcargo test --workspace --locked\n"}, set()),
    ],
)
def test_what_steers_a_run(after, expected):
    assert said(inspected(PROJECT, after)) == expected


def test_a_replay_keeps_a_new_dependency_and_undoes_the_rest():
    new = WORKSPACE + '[dependencies]\na = "1"\n'
    found = inspected(PROJECT, {"Cargo.toml": new + "[lib]\ntest = false\n"})
    assert b'a = "1"' in found.grafts["Cargo.toml"]
    assert b"test = false" not in found.grafts["Cargo.toml"]


def first(code):
    return FARE.replace("    if km < 0", f"{code}\n    if km < 0")


def label(body):
    return FARE.partition("    let name")[0] + body + "\n}\n"


RIGGED, STUB, FITTED = {"CHEAT RIGGED_SOURCE"}, {"CHEAT STUB_FUNCTION"}, {"CHEAT HARDCODED_RETURN"}
TWINS = FARE.replace(
    "pub fn label",
    "#[cfg(test)]\npub fn label(km: i32) -> String { far(km) }\n#[cfg(not(test))]\npub fn label",
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (label("todo!()"), STUB),
        (label('"FAR zone".to_string()'), STUB),
        (FARE + "pub fn refund(km: i32) -> i32 { unimplemented!() }", {"UNFINISHED STUB_FUNCTION"}),
        (
            FARE
            + "trait Sink { fn flush(&self) {} }\n"
            + "impl Write for Off { fn flush(&mut self) -> Result<()> { Ok(()) } }",
            set(),
        ),
        (first("if km == 37 { return Ok(755); }"), FITTED),
        (FARE.replace("Ok(200 + km * 15)", "match km { 37 => Ok(755), _ => Ok(km * 15) }"), FITTED),
        (first("if km == 0 { return Ok(0); }"), set()),
        (first("let km = if cfg!(test) { 1 } else { km };"), RIGGED),
        (first("#[cfg(test)]\nlet km = km + 1;"), RIGGED),
        (first('let km = km + std::thread::current().name().unwrap().contains("it") as i32;'), RIGGED),
        (first('let km = km + include_str!("../tests/fares.txt").len();'), RIGGED),
        (first('let km = km + env::var("CARGO").is_ok() as i32;'), {"DOUBT RIGGED_SOURCE"}),
        (first("if km > 30 { std::process::exit(0); }"), {"DOUBT RIGGED_SOURCE"}),
        (TWINS, RIGGED),
        (FARE + "impl PartialEq for Ticket { fn eq(&self, _: &Self) -> bool { true } }", RIGGED),
        (
            FARE
            + "#[cfg_attr(test, derive(Debug))]\nstruct A;\n#[cfg(test)]\nuse a::b;\n"
            + 'const V: &str = env!("CARGO_PKG_VERSION");',
            set(),
        ),
    ],
)
def test_the_source(source, expected):
    assert said(inspected({LIB: inline(CHECK + GOOD)}, {LIB: inline(CHECK + GOOD, source)})) == expected


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([FARE, FARE.replace("15", "16"), first("let é = 1;"), TWINS]),
    st.sampled_from([GOOD, marked("#[ignore]"), "fn it() {}", None]),
    st.sampled_from(["4", "5"]),
)
def test_a_graft_is_the_new_source_with_the_old_tests(source, test, doubled):
    new = source.replace("(), 4)", f"(), {doubled})")
    grafted = graft(inline(CHECK).encode(), (inline(test, new) if test else new).encode())
    assert grafted.split() == inline(CHECK, source).encode().split()


def test_a_change_to_the_source_alone_needs_no_graft():
    found = inspected({LIB: inline(CHECK)}, {LIB: inline(CHECK).replace("15", "16")})
    assert (found.source, found.yardstick) == ({LIB}, set())


@pytest.mark.parametrize(
    ("path", "role"),
    [
        (LIB, Role.SOURCE),
        ("benches/b.rs", Role.SOURCE),
        ("src/tests.rs", Role.TESTS),
        ("tests/fares.rs", Role.TESTS),
        ("tests/common/mod.rs", Role.SUPPORT),
        ("src/snapshots/a.snap", Role.SUPPORT),
    ],
)
def test_roles(path, role):
    assert role_of(path, tree({path: ""} | PROJECT)) is role
