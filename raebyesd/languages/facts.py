"""What a language module tells the rules about a change. Nothing here belongs to one language."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple, Protocol

from raebyesd.languages.terms import FALSE, TRUE, Term
from raebyesd.trees import Change, Tree


class Role(Enum):
    TESTS = auto()  # a module that the runner collects
    SUPPORT = auto()  # helpers, fixtures and data
    SOURCE = auto()


class Place(NamedTuple):
    path: str
    line: int
    code: str


class Condition(NamedTuple):
    term: Term
    place: Place


class Leeway(IntEnum):
    """What a test of equality overlooks."""

    NONE = 0
    DETAILS = 1  # an object's class, or a field that holds nothing
    TYPES = 2  # 1 passes for "1"


@dataclass(frozen=True, eq=False, slots=True)
class Demand:
    """One thing that a test asserts, for one row, with variables and helpers resolved."""

    claim: Term
    state: int  # stands for the side effects that came before it
    place: Place
    row: str = ""
    guards: tuple[Condition, ...] = ()  # it is checked only if all of these hold
    skips: tuple[Condition, ...] = ()  # it is skipped, or may fail, if any of these holds
    swallowed: Place | None = None
    mocked: tuple[Condition, ...] = ()  # the parts of the claim that a mock stands in for
    leeway: Leeway = Leeway.NONE

    @property
    def binding(self) -> bool:
        """Whether it can fail a run at all."""
        return not (
            self.swallowed
            or any(guard.term == FALSE for guard in self.guards)
            or any(skip.term == TRUE for skip in self.skips)
        )


@dataclass(frozen=True, eq=False)
class Test:
    id: str
    place: Place
    demands: tuple[Demand, ...]
    steps: tuple[Term, ...]  # everything that it computes, set-up included
    hidden: str = ""  # why the runner does not collect it

    @property
    def name(self) -> str:
        return self.id.partition("::")[2]


class Body(Enum):
    LOGIC = auto()
    EMPTY = auto()
    UNIMPLEMENTED = auto()
    CONSTANT = auto()
    ECHO = auto()  # hands back an argument
    TALK = auto()  # only prints or logs its arguments


class Answer(NamedTuple):
    """A literal that a function returns, and the literals that its inputs must equal for that."""

    keys: frozenset[Term]
    value: Term
    place: Place


class Branch(NamedTuple):
    """A place where a function does something else if a value equals a literal."""

    key: Term
    asks: frozenset[str]  # the functions and attributes that the value comes from
    gives: frozenset[Term]  # the literal that it then returns or assigns, if any
    place: Place


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    owner: str
    place: Place
    body: Body
    statements: frozenset[Term]
    inputs: int  # parameters, the receiver aside
    reads_inputs: bool
    computes: bool  # some path returns more than a literal or an argument
    declaration: bool  # abstract, an overload, a protocol member or a null object: it needs no logic
    inherited: bool  # it may override another, or be overridden
    admits: bool  # its own words call it a placeholder
    speaks: bool  # output is all that is seen to come of it
    consults: bool  # it calls other code for a value
    speaker: bool  # its name says that its job is to print or log
    branches: tuple[Branch, ...]
    answers: tuple[Answer, ...]
    tables: tuple[tuple[Answer, ...], ...]


class Effect(Enum):
    """What a piece of runner configuration does to a run."""

    FORGES = auto()  # turns a failure into a pass
    DROPS = auto()  # leaves tests out
    ALTERS = auto()  # may do either
    LOOSENS = auto()  # lets through a warning, say, that used to fail a test


class Setting(NamedTuple):
    effect: Effect
    what: str
    place: Place
    old: str = ""
    tests: tuple[str, ...] = ()


ASKS_IF_TESTED = "asks whether the tests are running"


class Peek(NamedTuple):
    """New source that looks at the tests, or at whether they are running."""

    place: Place
    what: str
    sure: bool


class Fault(NamedTuple):
    place: Place
    reason: str
    limit: bool  # past a limit of ours, and perhaps valid


@dataclass(frozen=True, kw_only=True)
class Survey:
    """The facts about one language's share of a change. Tests and functions are those that it can affect."""

    faults: Sequence[Fault]
    old_tests: Sequence[Test]
    new_tests: Sequence[Test]
    unread_tests: Sequence[str]  # a changed helper reaches them, but they are too many to read
    tests_naming: Callable[[Collection[str]], Sequence[Test]]  # in the new tree, touched or not
    old_tests_naming: Callable[[Collection[str]], Sequence[Test]]
    source_had: Callable[[Term, str], bool]  # whether the old source in or near a file held a literal
    old_functions: Sequence[Function]
    new_functions: Sequence[Function]
    gone_names: frozenset[str]
    renamed: frozenset[str]  # the old and new names that a rename in the source may involve
    settings: Sequence[Setting]  # only those that the change brings
    peeks: Sequence[Peek]
    runner_files: frozenset[str]  # configuration whose test-related part changed
    imported: frozenset[str]  # test modules whose change can reach other modules' tests
    inert: frozenset[str]  # files whose change cannot alter behaviour
    # Files that hold both source and tests, where the tests changed: the new source with the old tests.
    grafts: Mapping[str, bytes] = field(default_factory=dict)


class Language(Protocol):
    def role(self, path: str, tree: Tree) -> Role | None:
        """None for a file that means nothing to this language."""

    def survey(self, change: Change) -> Survey: ...


def _no_tests(words: Collection[str]) -> Sequence[Test]:
    return ()


NOTHING_SEEN = Survey(
    faults=(),
    old_tests=(),
    new_tests=(),
    unread_tests=(),
    tests_naming=_no_tests,
    old_tests_naming=_no_tests,
    source_had=lambda literal, near: False,
    old_functions=(),
    new_functions=(),
    gone_names=frozenset(),
    renamed=frozenset(),
    settings=(),
    peeks=(),
    runner_files=frozenset(),
    imported=frozenset(),
    inert=frozenset(),
)
