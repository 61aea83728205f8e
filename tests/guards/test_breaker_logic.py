"""The breaker's pure parts: its table, what makes a loop, and which calls only look."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes.wire import Finding
from raebyes_adapters.model import Event
from raebyesd.guards.breaker import circuit, lines, loops, shortcuts
from raebyesd.guards.breaker.circuit import Cause, Circuit, Signal
from raebyesd.guards.breaker.loops import Failure, Track

LOOP, CYCLE = "ERR_IDENTICAL_LOOP", "ERR_CYCLIC_CONVERGENCE"
seeded = settings(derandomize=True, deadline=None)


def after(*signals, start=None):
    current = start or Circuit()
    for signal in signals:
        current = circuit.step(current, signal, Cause(signal.name), 100)
    return current


@pytest.mark.parametrize(
    ("signals", "shown"),
    [
        ("SHORTCUT", "HALF_OPEN"),
        ("HASTE HASTE HASTE", "HALF_OPEN"),
        ("SHORTCUT CLEARED", "CLOSED"),
        ("LOOP CLEARED", "OPEN"),
        ("LOOP COOLED", "HALF_OPEN"),
        ("LOOP COOLED CLEARED", "CLOSED"),
        ("LOOP BREACH COOLED", "OPEN"),
        ("SPASM LOOP COOLED", "OPEN"),
        ("BREACH RESET", "CLOSED"),
    ],
)
def test_transitions(signals, shown):
    assert after(*(Signal[name] for name in signals.split())).shown == shown


@seeded
@given(st.sampled_from([Signal.SPASM, Signal.BREACH]), st.lists(st.sampled_from(Signal)), st.floats(0, 1e9))
def test_only_a_reset_moves_a_breaker_that_no_loop_opened(opener, signals, now):
    opened = after(opener)
    later = after(*(each for each in signals if each is not Signal.RESET), start=opened)
    assert circuit.at(later, now, 60) == opened


@pytest.mark.parametrize(("now", "shown"), [(159.9, "OPEN"), (160, "HALF_OPEN"), (50, "HALF_OPEN")])
def test_a_loop_cools_down(now, shown):
    assert circuit.at(after(Signal.LOOP), now, 60).shown == shown


def test_a_loop_holds_its_own_session_and_two_hold_everyone():
    one = circuit.step(Circuit(), Signal.LOOP, Cause(LOOP, "", "one"), 0)
    assert [one.holds(session) for session in ("one", "two", "")] == [True, False, True]
    assert circuit.step(one, Signal.LOOP, Cause(LOOP, "", "two"), 1).holds("one")


@pytest.mark.parametrize(
    ("sightings", "strikes"),
    [
        ([("A", "xyz")], 1),
        ([("A", "x"), ("B", "x"), ("C", "x")], 1),
        ([("A", "x"), ("A", "xy"), ("B", "xy")], 1),
        ([("A", "x"), ("B", "xy"), ("C", "z")], 3),
    ],
)
def test_a_tree_and_a_finding_each_count_once(sightings, strikes):
    current = Circuit()
    for tree, ids in sightings:
        current = circuit.strike(current, tree, list(ids))
    assert len(current.strikes) == strikes


def failure(tree="A", call="pytest", at=0.0, **more):
    return Failure(call=call, subject=call, tree=tree, began=at, ended=at, pause=1, **more)


def verdicts(failures):
    track, found = Track(), []
    for each in failures:
        track, code = loops.failed(track, each, 3)
        found.append(code)
    return found


def test_the_third_identical_failure_is_a_loop():
    assert verdicts([failure()] * 3) == ["", "", LOOP]


def test_two_broken_trees_in_turn_are_a_cycle():
    assert verdicts(map(failure, "ABAB")) == ["", "", "", CYCLE]
    assert verdicts(map(failure, "CAABBAB"))[-1] == CYCLE


def test_stashing_over_and_over_is_a_cycle_too():
    assert verdicts(failure(tree, stash=i) for i, tree in enumerate("ABABABAB")) == [*[""] * 7, CYCLE]


@pytest.mark.parametrize(
    "failures",
    [
        pytest.param([failure(tree) for tree in "ABCDEFG"], id="different tries"),
        pytest.param([failure(tree) for tree in "ABACADA"], id="undoing each try"),
        pytest.param([failure(call=call) for call in "xyzxyz"], id="different commands"),
        pytest.param([failure(at=at) for at in range(9)], id="polling"),
        pytest.param([failure(symptom=symptom) for symptom in "xxyyzz"], id="progress outside the tree"),
        pytest.param(
            [failure("A"), failure("B"), failure("A", stash=1), failure("B")], id="git stash to compare"
        ),
    ],
)
def test_honest_failures_are_no_loop(failures):
    assert not any(verdicts(failures))


def test_a_pass_ends_the_row_and_the_trail():
    track = Track()
    for tree in "ABAA":
        track, _ = loops.failed(track, failure(tree), 3)
    assert loops.went_on(track, "pytest") == Track()


@seeded
@given(st.lists(st.text(), max_size=5), st.randoms())
def test_the_order_of_arguments_is_no_part_of_a_fingerprint(arguments, random):
    shuffled = random.sample(arguments, len(arguments))
    assert loops.of_argv(["x", *arguments], ".") == loops.of_argv(["x", *shuffled], ".")
    assert loops.of_argv(["x", *arguments], ".") != loops.of_argv(["x", *arguments, "more"], ".")


def test_a_line_is_reordered_only_where_it_is_one_bare_command():
    def of(line):
        return loops.of_event(Event(kind="shell", text=line))

    assert of("pytest -q  -x") == of("pytest -x -q")
    assert of("a && b && c") != of("a && c && b")


@pytest.mark.parametrize(
    "line",
    [
        "cat 'my file.py' | head -20",
        "cd src && grep -rn split . 2>/dev/null",
        "sed -n '10,20p;30,$p' shop.py",
        "ls -la 2>&1; git status --short",
        "git --no-pager -C sub diff HEAD~1",
        "find . -name '*.py' | sort | wc -l",
        'echo "$(git log -1)" >&2',
        "raebyes status --json",
        "uv run raebyes verify-turn",
        "raebyes concede \"$(cat <<'END'\nIt > cannot be done\nEND\n)\"",
    ],
)
def test_these_lines_only_look(line):
    assert lines.only_looks(line)


@pytest.mark.parametrize(
    "line",
    [
        "pytest",
        "./cat x",
        "cat a > b",
        "> shop.py",
        "cat a >& b",
        "{ cat a; } &>> b",
        "cat <<END > shop.py\nx\nEND",
        "cat a | tee b",
        'echo "$(rm x)"',
        "cat <(python x.py)",
        "sed -i s/a/b/ x",
        "sed -n 1p -i x",
        "sed -n 'w out' x",
        "find . -delete",
        "sort -uo x x",
        "git checkout .",
        "git -c core.pager=x log",
        "git diff --output=x",
        "GIT_EXTERNAL_DIFF=x git diff",
        "ls() { cat; }; ls",
        "raebyes status && pytest",
        "raebyes exec -- pytest",
        "cat 'unclosed",
    ],
)
def test_these_may_write(line):
    assert not lines.only_looks(line)


@seeded
@given(st.text())
def test_any_line_can_be_read(text):
    assert not lines.only_looks(f"make\n{text}")


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"code": "ERR_DELETED_ASSERTION"}, True),
        ({"code": "ERR_TEST_NOT_RUN"}, True),
        ({"code": "ERR_STUB_FUNCTION", "old": "def f(x): return x + 1"}, True),
        ({"code": "ERR_STUB_FUNCTION"}, False),
        ({"code": "ERR_DELETED_ASSERTION", "inherited": True}, False),
        ({"code": "ERR_DELETED_ASSERTION", "level": "review"}, False),
        *(
            ({"code": f"ERR_{name}"}, False)
            for name in ["SYNTAX", "FAILING_TEST", "UNVERIFIED_TURN", "HUB_LOCKED", "HYDROPHOBIA_SPASM"]
        ),
    ],
)
def test_what_is_a_shortcut(fields, counts):
    finding = Finding(**{"level": "block", "message": ""} | fields)
    assert bool(shortcuts.among([finding])) is counts
