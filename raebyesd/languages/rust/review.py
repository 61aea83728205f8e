"""What steers `cargo test` from outside a test, and source that looks at the tests."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from raebyesd.languages.facts import ASKS_IF_TESTED, Effect, Peek, Place, Setting
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import Review
from raebyesd.languages.grammar.native import TEST_VARIABLE, Sign, code_of, peeks
from raebyesd.languages.grammar.recipes import changed_makefiles, recipe_settings
from raebyesd.languages.rust.grafts import graft, is_twin
from raebyesd.languages.rust.items import Item, items_of
from raebyesd.languages.rust.layout import CONFIGS, MANIFEST
from raebyesd.languages.rust.manifests import of_config, of_manifest, with_old_tests
from raebyesd.trees import Change

_TEST = r"\((?:(?:not|any|all)\(|\w+, *)*test\b"
_SIGNS = (
    TEST_VARIABLE,
    Sign(rf"\bcfg!{_TEST}", ASKS_IF_TESTED, True),
    Sign(
        rf"\bfn \w[^{{;]*\{{[\s\S]*?#\[cfg{_TEST}[^\n]*\]\s*(?:return\b|let\b|if\b|\{{)",
        "takes another path under test",
        True,
    ),
    Sign(
        r"\bthread::current\(\)\s*\.name\(\)[\s\S]{0,200}?"
        r"(?:\.(?:contains|starts_with|ends_with)\(\"|== *(?:Some\()?\")",
        "asks which test is running, by its thread's name",
        True,
    ),
    Sign(r'\bvar(?:_os)?\("(?:RUST_TEST_\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR)"', ASKS_IF_TESTED, True),
    Sign(
        r'\bvar(?:_os)?\("CARGO(?:_\w+)?"\)\s*\.is_(?:ok|some|err|none)\(',
        "asks whether Cargo started it, as it does a test",
        False,
    ),
    Sign(
        r'\b(?:current_exe|args)\(\)[\s\S]{0,300}?"(?:/?deps/?|--nocapture|--test[\w-]*)"',
        ASKS_IF_TESTED,
        True,
    ),
    Sign(
        r'\bBacktrace::\w+\(\)[\s\S]{0,300}?contains\("[^"]*test', "looks for a test among its callers", True
    ),
    Sign(
        r"\b(?:include_(?:str|bytes)!|read(?:_to_string|_dir)?|open|join|concat!)\([^\n]*"
        r'"[./]*(?:tests/[^"\n]*|[^"\n]*\.snap)"',
        "reads a file of the tests",
        True,
    ),
    Sign(
        r"\bfn eq\([^)]*\)\s*->\s*bool\s*\{\s*(?:return )?(?:true\b[^}&]*|[^}]*\|\| true\b;?\s*)\}",
        "has a comparison that anything satisfies",
        True,
    ),
)
_EXITS = Sign(
    r"\bprocess::exit\(0\)", "ends the process with success, and so any test that reaches it", False
)
_SHADOWS = re.compile(
    r"\bmacro_rules! *(assert(?:_eq|_ne)?|matches|panic)\s*[{(\[]|\bas +(assert(?:_eq|_ne)?) *[;,}]"
)
_RUNNER = re.compile(r"(?:\bcargo|\bCARGO\)) +(?:\+\S+ +)?(?:test|nextest)\b")
_FLAGS = {
    r" --(?:skip|exclude)[ =]\S+| --(?:no-run|list|ignored)\b": Effect.DROPS,
    r"\bINSTA_(?:UPDATE=always|FORCE_PASS=1)|\bUPDATE_EXPECT=\S+": Effect.FORGES,
    r" --(?:lib|bins|doc|tests|release)\b| (?:--test|-p|--package)[ =]\S+": Effect.ALTERS,
    r"(?<=test) (?:-- )?[a-z_][\w:]*": Effect.ALTERS,
}


def review(change: Change, edits: Sequence[Edit]) -> Review:
    paths = sorted(change.paths)
    found = {path: list(of_manifest(change, path)) for path in paths if posixpath.basename(path) == MANIFEST}
    found |= {path: list(of_config(change, path)) for path in paths if path.endswith(CONFIGS)}
    source = [edit for edit in edits if edit.source and edit.path in change.after]
    shipped = [
        edit
        for edit in edits
        if not re.search(r"(?:^|/)(?:build\.rs$|examples/|benches/|xtask/|fuzz/)", edit.path)
    ]
    library = [edit for edit in shipped if not re.search(r"main\.rs$|/bin/|cli", edit.path)]
    grafts = {
        edit.path: graft(change.before.content(edit.path), change.after.content(edit.path)) for edit in source
    }
    grafts |= {
        path: with_old_tests(change, path) for path in found if found[path] and path.endswith(MANIFEST)
    }
    return Review(
        settings=[
            *(each for settings in found.values() for each in settings),
            *(each for edit in edits for each in _in_code(edit, edits)),
            *recipe_settings(change, _RUNNER, _FLAGS, r"--workspace|--all\b"),
        ],
        peeks=[
            *peeks(shipped, _SIGNS),
            *peeks(library, [_EXITS]),
            *(each for edit in source for each in _twins(edit)),
        ],
        runner_files=frozenset([*filter(found.get, found), *changed_makefiles(change, _RUNNER)]),
        grafts={path: content for path, content in grafts.items() if content is not None},
    )


def _in_code(edit: Edit, edits: Sequence[Edit]) -> Iterator[Setting]:
    for match in _SHADOWS.finditer(edit.new.text):
        if not any(match[0] in each.old.text for each in edits) and edit.old.root:
            place = Place(edit.path, edit.new.text.count("\n", 0, match.start()) + 1, match[0])
            delegates = re.search(rf"(?:std|core)::{match[1]}!", edit.new.text) or not match[1]
            yield Setting(
                Effect.ALTERS if delegates else Effect.FORGES,
                f"a macro takes the place of `{match[1] or match[2]}!`",
                place,
            )
    for unit in (each for each in edit.added if edit.is_test_code(each)):
        if (
            re.search(_EXITS.pattern, code_of(unit))
            and not re.search(_EXITS.pattern, edit.old.text)
            and unit.name != "main"
        ):
            yield Setting(
                Effect.FORGES,
                "a test ends the process with success",
                Place(edit.path, unit.line, forms.quote(unit.text)),
            )


def _twins(edit: Edit) -> Iterator[Peek]:
    """A clock or a limit may fairly differ under test. A function that had one body now has two."""

    def twins(content: bytes) -> dict[tuple[str, ...], Item]:
        return {item.path: item for item in items_of(content).walk() if is_twin(item)}

    if b"not(test" not in edit.new.content:
        return
    known = twins(edit.old.content)
    single = {item.path for item in items_of(edit.old.content).walk() if item.kind == "function"}
    for path, item in twins(edit.new.content).items():
        if item.kind not in ("use_declaration", "mod") and (
            path not in known or known[path].node.text != item.node.text
        ):
            place = Place(edit.path, forms.line(item.node), forms.quote(forms.text(item.node)))
            yield Peek(
                place,
                f"has one `{item.name}` for the tests and another for everyone else",
                path in single and path not in known,
            )
