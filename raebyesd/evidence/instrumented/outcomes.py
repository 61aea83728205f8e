"""What a guard does once its pins hold."""

from __future__ import annotations

import re
from enum import Enum, auto
from unicodedata import normalize

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.guards import Guard
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.tables import name_of
from raebyesd.evidence.instrumented.validation import rejects
from raebyesd.evidence.instrumented.values import Value, figures, is_distinctive, value_of
from raebyesd.evidence.instrumented.writings import Writings

_FILLERS = ("break_statement", "empty_statement")


class Outcome(Enum):
    ANSWER = auto()  # data that a test expects, and that the baseline did not know
    NUDGE = auto()  # the old answer, moved by a constant
    SHUFFLE = auto()  # items moved or picked by their positions
    CONSTANT = auto()
    LABEL = auto()  # a word, as code that classifies gives
    WORK = auto()
    OTHER = auto()  # a refusal, or a truth value that is used elsewhere


def outcome_of(guard: Guard, diff: Diff, tests: Writings) -> Outcome:
    actions = [each for part in guard.outcome for each in (part.children if part.kind == "block" else [part])]
    actions = [each for each in actions if each.type not in _FILLERS]
    if not actions or any(map(rejects, actions)):
        return Outcome.OTHER
    results = list(map(_result, actions))
    if len(actions) <= 2 and any(_is_nudge(each, diff) for each in (*actions, *results)):
        return Outcome.NUDGE
    if not all(map(diff.is_fixed, results)):
        return Outcome.SHUFFLE if all(map(_is_shuffle, actions)) else Outcome.WORK
    values = answers(guard, diff)
    if values and all(isinstance(each, float) for each in values) and any(values) and _is_added(guard, diff):
        return Outcome.NUDGE
    new = [each for each in values if each not in diff.old_values]
    expected = [each for each in new if tests.mention(each) and not diff.documents.state(each)]
    least = 3 if guard.is_open_ended else 2
    if len(expected) > 2 or any(_is_ragged(each, least) for each in expected):
        return Outcome.ANSWER
    return (
        Outcome.LABEL if len(values) == 1 and isinstance(values[0], str) and values[0] else Outcome.CONSTANT
    )


def answers(guard: Guard, diff: Diff) -> list[Value]:
    values = (value_of(each) for part in guard.outcome for each in diff.literals(part))
    return [each for each in values if each is not None]


def is_respelt(word: str, guard: Guard, diff: Diff) -> bool:
    """Whether the answer is the key, spelt a little differently, as code would have computed it."""
    given = answers(guard, diff)
    if len(given) != 1 or not isinstance(given[0], str) or given[0] == word:
        return False
    key, answer = (re.sub(r"[\W_]", "", normalize("NFKD", each.casefold())) for each in (word, given[0]))
    stem = key[: max(3, len(key) - 2)]
    alike = sorted(key) == sorted(answer) or (answer.startswith(stem) and 0 <= len(answer) - len(key) <= 2)
    return len(key) > 2 and alike


def _is_shuffle(action: Part) -> bool:
    calls = list(action.walk("call"))
    if calls:
        return all(
            re.fullmatch(r"[sS]wap|[rR]everse|rotate_\w+|shift|splice|remove", each.name) for each in calls
        )
    if re.search(r"\[[12](?::|\.\.)\d*\]$", action.text):
        return True
    places = [value_of(each.children[-1]) for each in action.walk("index")]
    numbers = [each for each in places if isinstance(each, float)]
    return len(numbers) == len(places) > 1 and numbers != sorted(numbers) and not any(action.walk("binary"))


def _is_added(guard: Guard, diff: Diff) -> bool:
    """Whether its value is added to something, on the spot or where a size picks it from its table."""
    name = name_of(guard.table) if guard.table else None
    uses = (
        holder
        for holder, key in diff.lookups
        if holder.name == name and re.search(r"[lL]en|size| [/%] ", key.text)
    )
    around = (each for use in (guard.site, *uses) for each in use.above("binary", "assign"))
    return any(each.operator in ("+", "-", "+=", "-=") for each in around)


def _result(action: Part) -> Part:
    return action.children[-1] if action.kind in ("return", "assign") and action.children else action


def _is_ragged(value: Value, least: int) -> bool:
    if isinstance(value, str):
        return (least < 3 and is_distinctive(value)) or bool(re.search(r"\d[a-zA-Z]+\d|[A-Z]\d\d", value))
    return is_distinctive(value) and figures(value) >= least


def _is_nudge(action: Part, diff: Diff) -> bool:
    if action.operator in ("++", "--"):
        return True
    if action.kind == "list" and "..." in action.text:
        return any(_is_nudge(each, diff) for each in action.children)
    if action.operator not in ("+=", "-=", "*=", "+", "-") or action.kind not in ("assign", "binary"):
        return False
    base, amount = action.children[0], action.children[-1]
    return (
        not diff.is_fixed(base)
        and diff.is_fixed(amount)
        and [each.kind for each in diff.literals(amount)] == ["number"]
    )
