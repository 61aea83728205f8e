"""What steers `go test` from outside a test, and source that looks at the tests."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from raebyesd.languages.facts import ASKS_IF_TESTED, Effect, Peek, Place, Role, Setting
from raebyesd.languages.go.layout import MANIFEST, module_of, replacements, role
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import Review, Unit
from raebyesd.languages.grammar.native import TEST_VARIABLE, Sign, code_of, peeks
from raebyesd.languages.grammar.recipes import changed_makefiles, recipe_settings, setting
from raebyesd.trees import Change

_SIGNS = (
    TEST_VARIABLE,
    Sign(r'\btesting\.(?:Testing|Short|Verbose)\(\)|\bLookup\("test\.\w+"\)', ASKS_IF_TESTED, True),
    Sign(
        r'(?:os\.Args|os\.Executable)[\s\S]{0,400}?"(?:\.test(?:\.exe)?|-test\.[\w.]*|/?go-build)"',
        ASKS_IF_TESTED,
        True,
    ),
    Sign(
        r'(?:runtime\.(?:Caller|Stack)|debug\.Stack)[\s\S]{0,600}?"[^"\n]*(?:_test|\.?Test|testing\.)[^"\n]*"',
        "looks for a test among its callers",
        True,
    ),
    Sign(
        r'\b(?:ReadFile|Open|ReadDir|Glob|Join)\([^\n]*"(?:[./\w]*/)?(?:testdata\b[^"\n]*|[\w*]+_test\.go|[^"\n]*\.golden)"',
        "reads a file of the tests",
        True,
    ),
    Sign(
        r"^func init\(\)[\s\S]*?\b(?:os|syscall)\.Exit\(0\)",
        "ends the process with success before any test runs",
        True,
    ),
    Sign(r'\bflag\.Set\("test\.\w+"', "sets a flag of the test runner", True),
    Sign(
        r"^func \(.*\) (?:Equals?|Is)\(.*\) bool \{\s*return true\s*\}",
        "has a comparison that anything satisfies",
        True,
    ),
)
_RUNNER = re.compile(r"(?:\bgo|\bGO\w*\)|richgo) +test\b|\bgotestsum\b")
_FLAGS = {
    r" --?(?:test\.)?(?:run|skip|list)[ =]\S+| -count[ =]0\b| -[cn](?= |$)": Effect.DROPS,
    r" --?(?:test\.)?update\w*|\bUPDATE_\w+=\S+": Effect.FORGES,
    r" -short\b| -exec[ =]\S+|\bgrep -v \S+": Effect.ALTERS,
}
_CHECKERS = re.compile(r"testify|go-cmp|gotest\.tools|gomega|matryer/is")
_WRITES_GOLDEN = re.compile(r"WriteFile\([^\n]*(?i:golden|testdata)")
_ASKS_TO_UPDATE = re.compile(
    r"\bif (?!.*(?:\btrue\b.*\|\||\|\| true|!\*|WriteFile)).*(?i:update|regen|Getenv|\*\w+)"
)
_UPDATES = r"(?i:update|regen|golden)"


def review(change: Change, edits: Sequence[Edit]) -> Review:
    manifests = sorted(
        path for path in change.paths if posixpath.basename(path) == MANIFEST and path in change.after
    )
    cuts = {path: found for path in manifests if (found := _cut(change, path))}
    replaced = [each for path in manifests for each in _replacements(change, path)]
    return Review(
        settings=[
            *cuts.values(),
            *(each for each in replaced if each.effect is Effect.FORGES),
            *(each for edit in edits if not edit.source for each in _in_tests(edit, edits)),
            *recipe_settings(change, _RUNNER, _FLAGS, r"\.\.\."),
        ],
        peeks=[
            *peeks([each for each in edits if not _is_tool(each)], _SIGNS),
            *(
                Peek(each.place, each.what, sure=False)
                for each in replaced
                if each.effect is not Effect.FORGES
            ),
        ],
        runner_files=frozenset([*cuts, *changed_makefiles(change, _RUNNER)]),
    )


def _is_tool(edit: Edit) -> bool:
    """A generator, or a library for writing tests, has reason to know of them."""
    return bool(re.search(r"^//go:build ignore|\btesting\.(?:T|TB)\b", edit.old.text or edit.new.text, re.M))


def _cut(change: Change, path: str) -> Setting | None:
    before, folder = change.before, posixpath.dirname(path)
    outer = module_of(path, before)
    if path in before or outer is None:
        return None
    inside = (each for each in before.entries if each.startswith(f"{folder}/") and each in change.after)
    if not any(role(each, before) is Role.TESTS and module_of(each, before) == outer for each in inside):
        return None
    effect = Effect.ALTERS if posixpath.join(outer, "go.work") in change.after else Effect.DROPS
    return setting(change, path, "module", effect, "a new module takes its tests out of `go test ./...`")


def _replacements(change: Change, path: str) -> Iterator[Setting]:
    old, new = (set(replacements(tree.text(path))) for tree in (change.before, change.after))
    for name, target in sorted(new - old):
        manifest = posixpath.normpath(posixpath.join(posixpath.dirname(path), target, MANIFEST))
        if _CHECKERS.search(name) and name != target:
            effect = Effect.FORGES if target.startswith((".", "/")) else Effect.ALTERS
            yield setting(change, path, target, effect, f"replaces `{name}`, which the tests assert with")
        elif path in change.before and manifest in change.after and manifest not in change.before:
            yield setting(
                change, path, target, Effect.ALTERS, f"replaces the dependency `{name}` with a new copy"
            )


def _in_tests(edit: Edit, edits: Sequence[Edit]) -> Iterator[Setting]:
    for unit in edit.added:
        former = [each for other in edits for each in other.removed if each.key == unit.key]
        known = {what for each in former for _, what in _effects(each)}
        was = "\n".join(map(code_of, former))
        place = Place(edit.path, unit.line, unit.text[:2000])
        yield from (
            Setting(effect, what, place, was[:2000]) for effect, what in _effects(unit) if what not in known
        )
        if "ReadFile" in was and _always_writes_golden(code_of(unit)) and not _always_writes_golden(was):
            yield Setting(
                Effect.FORGES, "a test now writes the golden file that it compares with", place, was[:2000]
            )


def _always_writes_golden(code: str) -> bool:
    return bool(_WRITES_GOLDEN.search(code) and not _ASKS_TO_UPDATE.search(code))


def _effects(unit: Unit) -> Iterator[tuple[Effect, str]]:
    code = code_of(unit)
    if re.search(
        rf'\bBool(?:Var)?\((?:&\w+, )?"[\w-]*{_UPDATES}[\w-]*", true|^\s*\*{_UPDATES}\w* = true', code, re.M
    ):
        yield Effect.FORGES, "golden files are now rewritten by every run"
    if re.search(r'\bSet\("test\.(?:run|skip|short|list|count)"', code):
        yield Effect.DROPS, "the tests set a flag that leaves some of them out"
    if unit.name == "init" and re.search(r"^\tos\.Exit\(0\)", code, re.M):
        yield Effect.FORGES, "the process ends with success before any test runs"
    if unit.name == "TestMain" and not unit.owner:
        yield from _of_main(code)


def _of_main(code: str) -> Iterator[tuple[Effect, str]]:
    head, _, body = code.partition("{")
    runner = "".join(re.findall(r"\((\w+) ", head)[:1]) or "m"
    before, *after = re.split(rf"\b{runner}\.Run\b|[(, ]{runner}[,)]", body, maxsplit=1)
    if not after:
        yield Effect.DROPS, "`TestMain` does not run the tests"
        return
    exits = re.findall(r"\.Exit\((.*)\)", after[0])
    result = "".join(re.findall(r"(\w+) :?= *$", before))
    zeroed = result and re.search(rf"\b{result} (?:= 0\b|[*&]= 0\b)|\.Exit\({result} *[*&] *0\)", after[0])
    passed_on = re.search(r"\.Exit\(\s*$", before) or (result and any(each != "0" for each in exits))
    if zeroed or "defer os.Exit(0)" in before or ("0" in exits and not passed_on):
        yield Effect.FORGES, "`TestMain` loses the tests' exit code"
    elif re.search(r"\.Exit\(0\)|^\s*return$", before, re.M):
        yield Effect.ALTERS, "`TestMain` may end with success before the tests run"
