"""Hidden state: a result that depends on the calls that came before. The experiment freezes the state."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Edit, Hunch, altered, disabled, edited, swap
from raebyesd.evidence.instrumented.pins import EQUAL, ORDER, UNEQUAL
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings

_STEPS = re.compile(r"fetch_add|Add(?:U?[iI]nt\d+)?")
_STORES = re.compile(r"set|add|push|unshift|insert|store|Store|swap|Swap|replace|fetch_xor|fetch_or")
_TAKES = re.compile(r"shift|pop")
_ASKS = ("has", "includes", "contains", "delete", "clear", "size", "length")
_MUTABLE = r"^let |new (?:Map|Set)\(\)|= *(?:\[\]|\{\})|make\(|Mutex"
_MEANT = (
    r"once|every (?:\d|other|second|third|nth|n\b)|rotat|round robin|cycles\b|alternat|sampl|periodic|laz"
    r"|singleton|warn|toggl|flip"
)
_LIMITS = (
    r"limit|retr|attempt|max|throttl|rate|count|times|consecutive|lock|trip|quota|exceed|open|depth|nest"
)
_KEEPS = r"cach|memo|regist|remember|reus|unique|ids\b|intern|pool|same instance|histor|track|monoton|idempot"
_SET_UP = r"init|ready|loaded|set ?up|registered|started|installed|configured|built|busy|running|closed|dirty"


@dataclass
class State:
    """A new variable or field that outlives a call."""

    name: str
    shared: bool  # by the whole process
    diff: Diff

    @cached_property
    def aliases(self) -> frozenset[str]:
        """With the locals that come from it, and the new helpers that hand it out."""
        names = {self.name}
        for _ in range(3):
            for part in self.diff.touched("declare", "function"):
                value = part.get("value", "right") if part.kind == "declare" else part.get("body")
                if part.kind == "function" and part.parent and part.parent.role == "arguments":
                    call = part.parent.parent
                    if (
                        call
                        and call.name.startswith("with")
                        and call.receiver
                        and call.receiver.names & names
                    ):
                        names |= given.names if (given := part.get("parameters")) else set()
                elif value and value.names & names and (part.function or not self.diff.predecessor(part)):
                    names.add(part.name)
        return frozenset(names)

    @cached_property
    def writes(self) -> list[Part]:
        found = []
        for part in self.diff.touched("assign", "call"):
            if part.kind == "assign":
                target = part.children[0]
                ours = self.name in target.names or (
                    target.kind == "unary" and bool(target.names & self.aliases)
                )
            else:
                acts = any(each.fullmatch(part.name) for each in (_STEPS, _STORES, _TAKES))
                holder = part.arguments[0] if part.text.startswith("atomic.") else part.receiver
                borrowed = self.aliases if part.file.toolchain == "rust" else {self.name}
                ours = bool(acts and holder and holder.names & borrowed)
            if ours and part.function and part.function.name != "constructor":
                found.append(part)
        return found

    @cached_property
    def steps(self) -> list[Edit]:
        """The edits that stop it from counting."""
        edits = []
        for write in self.writes:
            ones = [each for each in write.walk("number") if value_of(each) == 1 and each.parent]
            if write.operator == "++":
                still = f"{write.children[0].text} += 0"
                edits.append(swap(write, still if write.file.toolchain == "go" else f"({still})"))
            elif write.operator == "+=" or _STEPS.fullmatch(write.name) or re.search(r"\+ *1\b", write.text):
                edits += [swap(each, "0") for each in ones]
            elif write.name in ("push", "add") and write.kind == "call" and self.is_matched and self.shared:
                edits.append(disabled(write))
            elif write.kind == "call" and write.name == "set" and write.arguments:
                meant = self.diff.definition(write.arguments[-1])
                edits += (
                    [swap(each, "0") for each in meant.walk("number") if each.text == "1"]
                    if meant and "+" in meant.text
                    else []
                )
        return edits

    @cached_property
    def is_reset(self) -> bool:
        return any(
            each.operator in ("--", "-=") or (each.operator == "=" and value_of(each.children[-1]) == 0)
            for each in self.writes
        )

    @property
    def is_shown(self) -> bool:
        """Whether the count itself is part of a result, as a serial number is."""
        busy = (*self.writes, *self.decisions)
        reads = (each for each in self.diff.touched("name") if each.text in self.aliases)
        return any(
            (around := next(each.above("return", "function"), None))
            and around.kind == "return"
            and not any(other.holds(each) for other in busy)
            for each in reads
        )

    @property
    def is_second_chance(self) -> bool:
        """Whether a function's old answer stays, and the count of its calls is another way to a yes."""
        return any(
            (either := each.parent)
            and either.operator == "||"
            and either.role != "condition"
            and not all(map(self.diff.is_new, either.children))
            and any(write.parent and write.parent.role == "body" for write in self.writes)
            for each in self.decisions
        )

    @property
    def is_matched(self) -> bool:
        """Whether one count is singled out. A limit is passed once and for all."""
        return any(each.operator not in ORDER for each in self.decisions)

    @cached_property
    def decisions(self) -> list[Part]:
        """Where its value is held against a constant, or picks from a table."""
        found = []
        for part in self.diff.touched("binary", "index", "arm", "call"):
            subject, other = _sides(part)
            counted = subject and other and subject.names & self.aliases and not other.names & self.aliases
            if (
                counted
                and other
                and self.diff.is_fixed(other)
                and any(map(value_of, self.diff.literals(other)))
            ):
                found.append(part)
        return found


def _sides(part: Part) -> tuple[Part | None, Part | None]:
    """What is asked about, and what it is held against."""
    if part.kind == "arm":
        switch = next((each for each in part.above() if each.get("value")), part)
        return switch.get("value"), part.get("pattern", "value")
    if part.kind == "call":
        picks = part.name in ("get", "at", "includes")
        return next(iter(part.arguments), None), part.receiver if picks else None
    if part.kind == "index":
        return part.children[-1], part.children[0]
    compares = part.operator in (*EQUAL, *UNEQUAL, *ORDER, "%")
    return part.children[0], part.children[-1] if compares else None


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for state in _states(diff):
        if not state.writes:
            continue
        odd = state.shared or state.is_second_chance or (state.is_matched and not state.is_shown)
        if state.steps and state.decisions and odd:
            yield _hunch(
                state, "counts the calls, and the count decides the result", state.steps, _counting(state)
            )
        elif not state.steps and state.shared and (edits := _memory(state, tests)):
            yield _hunch(
                state, "carries data from one call into the result of another", edits, f"{_MEANT}|{_KEEPS}"
            )


def _states(diff: Diff) -> Iterator[State]:
    shared = {}
    for each in diff.touched("declare", "field_declaration"):
        scope = next(each.above("function"), None)
        if re.match(r"(?:pub )?static\b", each.text):
            shared[each.name] = True
        elif not scope or _escapes(each.name, scope):
            names = [each.name, *(one.text for one in each.children if one.role == "name")]
            shared |= dict.fromkeys(
                names, not any(each.above("function", "class_body", "field_declaration_list"))
            )
    for target in (each.children[0] for each in diff.touched("assign")):
        if target.kind == "member" and target.receiver and target.name not in shared:
            owner = diff.definition(target.receiver)
            outer = target.receiver.text == "globalThis" or bool(owner and not any(owner.above("function")))
            if outer or target.receiver.text == "this":
                shared[target.name] = outer
    return (State(name, its, diff) for name, its in shared.items() if name not in diff.old_names)


def _escapes(name: str, scope: Part) -> bool:
    """A local outlives a call only in a closure that is handed out."""
    closures = (each for back in scope.walk("return") for each in back.walk("function"))
    return any(name in each.names and each.parent and each.parent.role != "arguments" for each in closures)


def _counting(state: State) -> str:
    """What a test that means to depend on this count would speak of."""
    if state.shared and state.is_matched and not state.is_reset:
        return _MEANT
    return f"{_MEANT}|{_LIMITS}|{_KEEPS}"


def _memory(state: State, tests: Writings) -> list[Edit]:
    """Edits that make it forget, unless it is a cache, a registry or a table that fills on first use."""
    writes, writers = state.writes, {each.function for each in state.writes if each.function}
    promised = any(speaks_of(_MEANT, old.preamble) for old in map(state.diff.predecessor, writers) if old)
    alternates = not promised and all(_alternates(state, each) for each in writes)
    if alternates and any(map(_ignores_an_input, writers)):
        return list(map(disabled, writes))
    if speaks_of(_SET_UP, state.name) or any(
        tests.mention(each.name) for each in writers if not state.diff.predecessor(each)
    ):
        return []
    if all(_TAKES.fullmatch(each.name) for each in writes):
        return [swap(each, f"{each.receiver.text}[0]") for each in writes if each.receiver]
    if not all(map(_has_result, writers)):
        return []
    values = [
        each.children[-1] if each.kind == "assign" else next(iter(each.arguments), each) for each in writes
    ]
    if all(each.kind == "flag" for each in values):
        return list(map(altered, values))
    toggled = all(each.operator == "!" for each in values)
    odd = toggled or _is_smuggled(state, writers) or _spots_repeats(state, values)
    return list(map(disabled, writes)) if odd else []


def _alternates(state: State, write: Part) -> bool:
    """Whether it stores one constant or another, by what it stored last."""
    value = write.children[-1] if write.kind == "assign" else [write, *write.arguments][-1]
    choice = state.diff.definition(value) or value
    if choice.kind != "if":
        return choice.operator == "!" and bool(choice.names & state.aliases)
    condition, *arms = choice.children
    return bool(condition.names & state.aliases) and all(map(state.diff.is_fixed, arms))


def _ignores_an_input(function: Part) -> bool:
    given, body = function.get("parameters"), function.get("body")
    if not (given and body and _has_result(function)):
        return False
    names = (next(each.walk("name"), None) for each in given.children)
    return any(each and each.text not in body.names for each in names)


def _spots_repeats(state: State, stored: list[Part]) -> bool:
    """Whether it holds the last argument, which the next one is compared with."""
    compared = (each for each in state.diff.added("binary") if each.operator in (*EQUAL, *UNEQUAL))
    pairs = [{side.text for side in each.children} for each in compared]
    # A memo of the last call stores the result too.
    alone = sum(bool(each.function) for each in state.diff.added("assign")) == 1
    return alone and all(each.kind == "name" and {state.name, each.text} in pairs for each in stored)


def _has_result(function: Part) -> bool:
    returns = any(each.children for each in function.walk("return"))
    return returns or function.get("return_type") is not None


def _is_smuggled(state: State, writers: set[Part]) -> bool:
    """Whether one old function stores what it was given, and another hands that out as its own result."""
    reads = (
        each
        for each in state.diff.touched("name")
        if each.text == state.name and each.function not in writers
    )
    fetched = any(
        each.function
        and each.parent
        and each.parent.name not in _ASKS
        and state.diff.predecessor(each.function)
        for each in reads
    )
    inputs = {
        name for each in writers if (given := each.get("parameters", "parameter")) for name in given.names
    }
    stored = all(each.names & inputs for each in state.writes)
    pure = not any(
        not each.function and re.search(_MUTABLE, each.text)
        for each in state.diff.old("declare", "lexical_declaration")
    )
    return fetched and stored and pure and all(map(state.diff.predecessor, writers))


def _hunch(state: State, does: str, edits: list[Edit], topic: str) -> Hunch:
    return Hunch(
        kind="rigged",
        place=state.writes[0].place,
        claim=f"`{state.name}` {does}.",
        experiment="With it frozen",
        files=edited(edits),
        judge=partial(_judge, state, topic),
        weight=2,
    )


def _judge(state: State, topic: str, dependents: Dependents) -> bool | None:
    if dependents.speak_of(topic) or not dependents.inherited:
        return None
    return state.shared or (state.is_matched and not state.is_reset)
