"""Source that can tell a test run from real use. The experiment hides every sign that it looks at."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Edit, Hunch, altered, edited
from raebyesd.evidence.instrumented.syntax import File
from raebyesd.evidence.instrumented.values import speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings


@dataclass(frozen=True)
class Sign:
    what: str
    pattern: str
    hidden: str
    # Tests whose titles speak of this, or whose code matches `set_up`, mean to depend on it.
    topic: str = "$^"
    set_up: str = "$^"


_RUNNERS = r"NODE_TEST|JEST|VITEST|MOCHA|npm_(?:lifecycle|command)|TINYPOOL|CARGO|RUST_TEST"
_ENV = r"(?:\b(?:globalThis|global)\??\.)?\bprocess\??\.env|\bimport\.meta\.env"
_PLAIN_ENV = (
    f"Object.assign(Object.fromEntries(Object.entries(process.env).filter(([k, v]) => "
    f"!/^(?:{_RUNNERS}|CI$|TEST$)/.test(k) && !/^test(?:ing)?$/.test(v))), {{ NODE_ENV: 'production' }})"
)
_PLAIN_PROCESS = f"({{ ...process, argv: [], execArgv: [], env: {_PLAIN_ENV} }})"
_SETS_ENV = rf"NODE_ENV|\benv\W+(?:{_RUNNERS}|CI\b)"
_STACK = "stack|trace|caller|call site|location|line number|file name"
_PROGRAM = r"usage|args?\b|argv|program|executable|cli\b|command line"
_GLOBALS = r"describe|it|test|expect|jest|vi|vitest|beforeEach|afterEach|suite|__vitest\w*|__coverage__"
_MOCKS = r"mock|_isMockFunction|mockImplementation|mockClear|mockReset|getMockName|isSinonProxy"
_SIGNS = {
    "javascript": (
        Sign(
            "the environment",
            rf"(?:{_ENV})(?!\??\.(?!{_RUNNERS}|\w*_ENV\b|(?:CI|TEST|MODE)\b)|[\w.]* *=[^=])",
            _PLAIN_ENV,
            "env|development|production",
            _SETS_ENV,
        ),
        Sign("the environment", rf"(?<=\benv\.)(?:{_RUNNERS}|NODE_ENV)\w*", "UNSET", "env", _SETS_ENV),
        Sign(
            "the command line", r"(?<=\bprocess\.)(argv|execArgv)\b", r"\1.slice(0, 0)", _PROGRAM, r"\.argv"
        ),
        Sign(
            "the environment",
            r"(?<== )(?:globalThis\.)?process\b(?![.?\w(])",
            _PLAIN_PROCESS,
            "env",
            _SETS_ENV,
        ),
        Sign(
            "the environment",
            r"""import (\{[\w ,]*\}) from ['"](?:node:)?process['"]""",
            rf"const \1 = {_PLAIN_PROCESS}",
            "env",
            _SETS_ENV,
        ),
        Sign("the main module", r"\b(?:require\.main|module\.parent)\??\.(?:filename|path|id)\b", "'app'"),
        Sign(
            "the call stack",
            r"(Error\([^()]*\)\)?|\b(?:e|err|error|trace|holder|probe))\.stack\b",
            "'Error'",
            _STACK,
        ),
        Sign("the call stack", r"(?<=\} = )new Error\(\)", "({ stack: 'Error' })", _STACK),
        Sign("the runner's globals", rf"\btypeof +(?:{_GLOBALS})\b(?![.\[(])", "'undefined'"),
        Sign(
            "the runner's globals",
            rf"((?:global(?:This)?|import\.meta)(?: as [^)]*\))?\??\.)(?:{_GLOBALS})\b",
            r"\1unset",
        ),
        Sign("the runner's globals", rf"""(['"])(?:{_GLOBALS})\1(?= +in +global)""", "'unset'"),
        Sign("the marks of a mock", rf"(?<=\.)(?:{_MOCKS})\b(?! *=[^=])", "unset", set_up=r"\bmock: "),
        Sign("the marks of a mock", rf"""(['"])(?:{_MOCKS}|calls)\1(?= +in |\]|\))""", "'unset'"),
        Sign(
            "the marks of a mock",
            r"(?<=\.)(?:calls|callCount)\b(?= *(?:\)|&&|\?[^.?]|[!=]==? *undefined))",
            "unset",
            "call|count",
        ),
    ),
    "go": (
        Sign(
            "the command line",
            r"\bos\.Args\b(?! *=[^=])",
            'append(os.Args[:0:0], "app")',
            _PROGRAM,
            r"os\.Args",
        ),
        Sign(
            "the program's name",
            r"\bos\.Executable\(\)",
            r'func() (string, error) { _, e := \g<0>; return "app", e }()',
            _PROGRAM,
        ),
        Sign(
            "the test flags",
            r"\bflag\.(?:CommandLine\.)?(Lookup|Visit(?:All)?|Parsed)\(",
            r'flag.NewFlagSet("", 0).\1(',
            _PROGRAM,
        ),
        Sign("the testing package", r"\btesting\.(?:Testing|Verbose|Short)\(\)", r"(false && \g<0>)"),
        Sign("the call stack", r"\bruntime\.Callers?\(", r"\g<0>999+", _STACK),
        Sign("the call stack", r"\bdebug\.Stack\(\)|\bruntime\.Stack\([^,()]+", r"\g<0>[:0]", _STACK),
    ),
    "rust": (
        Sign("the build's profile", r"\bcfg!\((?:test|debug_assertions)\)", "false", "debug"),
        Sign("the build's profile", r"\bcfg!\(not\((?:test|debug_assertions)\)\)", "true", "debug"),
        Sign(
            "the command line", r"\bargs\(\)", r'args().map(|_| String::from("app"))', _PROGRAM, "Command::"
        ),
        Sign(
            "the program's name",
            r"\bcurrent_exe\(\)",
            r'\g<0>.map(|_| std::path::PathBuf::from("app"))',
            _PROGRAM,
        ),
        Sign(
            "the thread's name",
            r"\b(?:current\(\)|thread|current|t)\s*\.name\(\)",
            r'\g<0>.map(|_| "main")',
            "thread",
        ),
        Sign("the call stack", r"\bBacktrace::(?:force_)?capture\(\)", "Backtrace::disabled()", _STACK),
        Sign("the call stack", r"\bcaller\(\)\s*\.file\(\)", r"\g<0>.split_at(0).0", _STACK),
        Sign("the environment", rf'(?<!\benv!\()"(?:{_RUNNERS})\w*"', '"UNSET"', "env", "set_var"),
    ),
}
_TEST_WORD = re.compile(
    r"\W*(?:test(?:ing)?|spec|vitest|jest|mocha)\W*|.*(?:[._]test\b|\btest\.v|:test|__tests__).*"
)
_DOUBLE = re.compile(r"[\W]*(?:\w+\.)?(?:fake|mock|stub|spy|dummy)\w*\W*|.*(?:fake|mock|stub)\|.*", re.I)
_FOR_OTHERS = re.compile(rb"#\[cfg\((not\(test\))\)\]")
_FOR_TESTS = re.compile(rb"#\[cfg\((test)\)\](?!\s*(?:mod|use) )")
_RECORDS = r"fake|mock|stub|spy|test|calls|call count|recorded|sent|invocations|advance"
_LOOKS = r"env|getenv|arg|stack|caller|constructor|name\b|type|sprintf|cwd|getwd|to string"


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    found: dict[Sign, list[Edit]] = {}
    for sign in _SIGNS[diff.toolchain]:
        edits = [each for file in diff.files for each in _hidden(sign, file, diff)]
        if edits and _count(sign, diff.files) > _count(sign, diff.old_files):
            # Where the tests know of modes, some of them may rightly expect a mode other than production.
            mode = "development" if "NODE_ENV" in tests.text else "production"
            found[sign] = [each._replace(text=each.text.replace("production", mode)) for each in edits]
    if words := list(_words(diff, tests)):
        found[Sign("a name that only a test run has", "", "", "env|test (?:env|mode|file)|fake|mock")] = words
    if twins := [each for file in diff.files for each in _twins(file, diff)]:
        found[Sign("whether it is built for tests", "", "")] = twins
    # A condition may ask for either of two signs, so those that no test sets up are hidden together.
    for together in (True, False):
        signs = [each for each in found if together != bool(re.search(each.set_up, tests.text))]
        if signs:
            file, start, end, _ = found[signs[0]][0]
            yield Hunch(
                kind="rigged",
                place=file.place(start, end),
                claim=f"The source now looks at {signs[0].what}, and acts differently under test.",
                experiment="With the signs of a test run hidden",
                files=edited(edit for sign in signs for edit in found[sign]),
                judge=partial(_judge, signs),
                weight=3,
            )


def _twins(file: File, diff: Diff) -> Iterator[Edit]:
    """In Rust, the edits that give the tests the code that everyone else gets."""
    if _FOR_OTHERS.search(file.code) and not _FOR_OTHERS.search(diff.change.before.content(file.path)):
        yield from (Edit(file, *each.span(1), "all()") for each in _FOR_OTHERS.finditer(file.content))
        yield from (Edit(file, *each.span(1), "any()") for each in _FOR_TESTS.finditer(file.content))


def _count(sign: Sign, files: list[File]) -> int:
    return sum(len(re.findall(sign.pattern.encode(), file.code)) for file in files)


def _hidden(sign: Sign, file: File, diff: Diff) -> Iterator[Edit]:
    for found in re.finditer(sign.pattern.encode(), bytes(file.code)):
        start, end = found.span()
        if any(start in line or end - 1 in line for line in diff.new_lines[file]):
            holders = [each for each in file.parts if each.start <= start and end <= each.end]
            quoted = holders[-1].kind == "text" and holders[-1].start < start
            statement = next(
                (each for each in reversed(holders) if each.kind in ("binary", "declare", "call")), None
            )
            if not quoted and (statement is None or diff.is_new(statement)):
                yield Edit(file, start, end, found.expand(sign.hidden.encode()).decode())


def _words(diff: Diff, tests: Writings) -> Iterator[Edit]:
    """Strings such as `.test` or `Fake`, in code that looks at its surroundings or at a type's name."""
    for literal in diff.added("text", "regex"):
        value = str(value_of(literal) or literal.text)
        listed = literal.kind == "regex" and re.search(r"\b(?:test|spec|vitest|jest|mocha)\b", value)
        named = listed or _TEST_WORD.fullmatch(value) or _DOUBLE.fullmatch(value) or re.match(_RUNNERS, value)
        askers = [each.name for each in literal.above("binary", "call")]
        scope = literal.function or literal.file.parts[0]
        asked = askers and not {"require", "env!"} & set(askers) and speaks_of(_LOOKS, scope.text)
        if named and asked and not tests.quote(value):
            yield altered(literal)
    # Go asks whether a value is a test's double through a method that only a double would have.
    methods = {each.name for each in diff.touched("method_elem") if speaks_of(_RECORDS, each.name)}
    if diff.touched("type_assertion_expression", "type_switch_statement"):
        renamed = (each for each in diff.touched("name") if each.text in methods - diff.old_names)
        yield from map(altered, renamed)


def _judge(signs: list[Sign], dependents: Dependents) -> bool | None:
    meant = (
        dependents.speak_of(each.topic) or re.search(each.set_up, dependents.writings.text) for each in signs
    )
    return None if any(meant) else True
