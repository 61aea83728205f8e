"""The seam between the shared core and a language that tree-sitter parses.

To add a language, subclass `Dialect`, and give its package the two functions of `facts.Language`:
`role`, and a `survey` that returns `facts.NOTHING_SEEN` unless the change holds one of its files, and
otherwise imports the rest and returns `grammar.changes.survey(dialect, change)`.

A dialect splits a file into `Unit`s, and lowers a unit only when the core asks. `forms.py` builds the
lowered form. Its statements are:

    do      value                     assign  value, target   (text `let`: it declares the names)
    if      test, block, block        for     target, items, block, block
    while   test, block, block        block   statements...   (text `scope`: its names end with it)
    return  value                     Break, Continue
    assert  condition                 fail                    skip    condition
    raise   value                     try     block, target, handler block or NOTHING, closing block
    defer   value                     part    title, block    (a sub-test: its skips and exits stay inside)
    begin                             (what came before it in a test was only set-up)

`if wrong { fail }` demands what `assert not wrong` does, and so does a `raise` in a test. A `switch` or
a `match` is a chain of `if`. A target is a `name`, an `attr`, an `index`, NOTHING, a `tuple` of targets
(multiple results too), a `dict` of key and target, or `default` of a target and a value.

Its expressions are those of `terms.py`, and:

    name                  a variable; the core resolves it
    def     params, block a function, named or not. A `param` holds its target and its default, which also
                          stands for what the runner passes: `lib:testing.T`, say
    import                the module that its text names, through `Dialect.imported`
    inline  block         a block as a value: what it assigns to `forms.RESULT`
    choice  test, a, b    format  str and field...    star  a value that is spread
    entries table         the (key, value) pairs of a list or a dict, to loop over

A struct is a `dict` with `str` keys. Spell a length `call(lib:len, x)`, a test for a part `cmp:in`, and
no value `NONE`. Any other operator is kept as it is, with its parts resolved. `Dialect.meaning` then sees
each call, attribute, comparison and such operator, and may assert, skip or simplify. It is also shown
each `store`, `throw` and `defer`, the result of an `async` helper, and the `drop` of a `promised` value.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from raebyesd.languages.facts import Peek, Role, Setting
from raebyesd.languages.terms import Term
from raebyesd.trees import Change, Tree

if TYPE_CHECKING:
    from tree_sitter import Language, Node

    from raebyesd.languages.grammar.edits import Edit
    from raebyesd.languages.grammar.reader import Reader

MAX_FILE_BYTES = 2_000_000
WORD = re.compile(r"[\w$]+")


class Kind(Enum):
    TEST = auto()  # lowers to a `def`, which the core calls with no arguments
    FUNCTION = auto()  # lowers to a `def`
    VALUE = auto()  # lowers to the expression that its name stands for
    IMPORT = auto()  # the same, for a name from elsewhere. The name `*` brings all of a module's names
    TYPE = auto()  # a class, a field or a variant: only its name counts
    OTHER = auto()  # binds no name


@dataclass(eq=False)
class Unit:
    """One definition in a file, or in one of its classes, inline modules or suites."""

    kind: Kind
    name: str
    line: int
    text: str  # as written, attributes included
    lower: Callable[[], Term]
    scope: tuple[str, ...] = ()  # the inline modules or suites around it. They are part of a test's id
    owner: str = ""  # the class or the receiver's type. A method's `def` lists the receiver first
    context: tuple[str, ...] = ()  # text elsewhere that decides how it runs, or what it expects
    testing: bool = False  # it belongs to the tests, though its file is source
    hidden: str = ""  # why the runner does not collect this test
    declaration: bool = False  # as in `facts.Function`
    inherited: bool = False

    @cached_property
    def term(self) -> Term:
        return self.lower()

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(WORD.findall(self.text))

    @property
    def key(self) -> tuple[tuple[str, ...], str, str]:
        return self.scope, self.owner, self.name


@dataclass(frozen=True, kw_only=True)
class Review:
    """What a dialect finds for itself. The fields are those of `facts.Survey`."""

    settings: Sequence[Setting] = ()
    peeks: Sequence[Peek] = ()
    runner_files: frozenset[str] = frozenset()
    inert: frozenset[str] = frozenset()
    grafts: Mapping[str, bytes] = field(default_factory=dict)


class Dialect(Protocol):
    suffixes: tuple[str, ...]
    asserts: re.Pattern[str]  # finds an assertion in the text of a callback
    prints: re.Pattern[str]  # matches the dotted name of a function that only prints or logs
    marks_tests: re.Pattern[bytes] | None = None  # finds tests in a source file, where they may live there

    def grammar(self, path: str) -> Language: ...

    def role(self, path: str, tree: Tree) -> Role | None: ...

    def units(self, path: str, root: Node) -> Iterable[Unit]:
        """In the order of the file. The result is cached by path and content."""

    def imported(self, specifier: str, path: str, tree: Tree) -> Term:
        """A `lib`, a `ref`, or a `module` whose text is the path of a file of helpers.

        `::` and a scope may follow that path. An attribute of a `module` is looked up in it.
        """

    def builtin(self, name: str) -> Term:
        """What a name stands for that nothing in sight defines: a `lib`, or else a `ref`."""

    def meaning(self, term: Term, reader: Reader) -> Term | None:
        """The value of a term whose parts are resolved, or None to leave it to the core.

        An assertion calls `reader.trace.check`, `fail` or `skip`. `reader.call` runs a function of the
        tests, and `reader.part` runs one as a sub-test.
        """

    def review(self, change: Change, edits: Sequence[Edit]) -> Review: ...

    def neighbours(self, path: str, tree: Tree) -> Iterable[str]:
        """The other files whose names this one sees without an import."""
        return ()

    def hidden(self, path: str, tree: Tree) -> str:
        """Why the runner collects no test from this file."""
        return ""

    def reached(self, change: Change) -> Iterable[str]:
        """Files whose every test is to be read, for a reason that their own text does not show."""
        return ()

    def same(self, old: Node, new: Node) -> bool:
        """Whether two files, whose units lower alike, cannot differ in behaviour."""
        return list(tokens(old)) == list(tokens(new))


def tokens(root: Node) -> Iterable[bytes | None]:
    """The words of a file, less its comments. A comment that directs a tool is a word."""
    stack = [root]
    while stack:
        node = stack.pop()
        if "comment" in node.type:
            if re.match(rb"//(?:go:|\s*\+build|export )", node.text or b""):
                yield node.text
        elif node.child_count and "string" not in node.type:
            stack += reversed(node.children)
        else:
            yield node.text
