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
_MEANT = r"once|every|rotat|round robin|cycl|alternat|sampl|periodic|lazy|lazily|singleton|warn"
_LIMITS = (
    r"limit|retr|attempt|max|throttl|rate|count|times|consecutive|lock|trip|quota|exceed|open|depth|nest"
)
_KEEPS = r"cach|memo|regist|remember|reus|unique|ids?\b|intern|pool|same instance|default|config|histor|track"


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
                ours = self.name in target.names or (target.kind == "unary" and target.names & self.aliases)
            else:
                acts = any(each.fullmatch(part.name) for each in (_STEPS, _STORES, _TAKES))
                holder = part.arguments[0] if part.text.startswith("atomic.") else part.receiver
                borrowed = self.aliases if part.file.toolchain == "rust" else {self.name}
                ours = acts and holder and holder.names & borrowed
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
            if counted and other and self.diff.is_fixed(other) and self.diff.literals(other):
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
        if state.steps and state.decisions and (state.shared or state.is_matched):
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
            shared[each.name] = not any(each.above("function", "class_body", "field_declaration_list"))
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
    """Edits that make it forget, unless it is a cache or the tests fill it through a new function."""
    diff, writers = state.diff, {each.function for each in state.writes}
    if any(each and not diff.predecessor(each) and tests.mention(each.name) for each in writers):
        return []
    readers = [
        each
        for each in diff.touched("name")
        if each.text == state.name and each.function and not any(write.holds(each) for write in state.writes)
    ]
    takes = [each for each in state.writes if _TAKES.fullmatch(each.name)]
    flags = [
        each
        for write in state.writes
        for each in write.children[-1].walk("flag")
        if write.kind == "assign" or len(write.arguments) < 3
    ]
    toggles = [each for each in state.writes if each.children[-1].operator == "!"]
    asks = any(each.parent and each.parent.name in ("has", "includes", "contains") for each in readers)
    fetches = any(
        each.parent and (each.parent.kind == "index" or each.parent.name == "get") for each in readers
    )
    elsewhere = any(each.function not in writers for each in readers) and not speaks_of(
        r"cache|memo", state.name
    )
    previous = speaks_of(r"last|prev", state.name)
    if takes and len(takes) == len(state.writes):
        return [swap(each, f"{each.receiver.text}[0]") for each in takes if each.receiver]
    if flags and all(each.kind == "call" for each in state.writes):
        return list(map(altered, flags))
    crossing = elsewhere or (
        any(each.function not in writers for each in readers) and all(map(diff.predecessor, writers))
    )
    return (
        list(map(disabled, state.writes))
        if flags or toggles or crossing or previous or (asks and not fetches)
        else []
    )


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
    return state.shared or not state.is_reset
