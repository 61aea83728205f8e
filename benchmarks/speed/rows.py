"""The rows of the table. Each gives its cells by their labels."""

from __future__ import annotations

import re
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count

import sample
from rig import Cost, Rig

PEER = "agent-guard"
IDLE_SECONDS = 3

Cells = dict[str, str]
_numbers = count(1000)


def paired(rounds: int, reference: Callable[[], Cost], contenders: dict[str, Callable[[], Cost]]) -> Cells:
    """The median of the rounds' ratios, both median times, and the ratio of all CPU time."""
    runs = [reference, *contenders.values()]
    costs: list[list[Cost]] = [[] for _ in runs]
    for number in range(rounds):
        for index in range(len(runs))[:: -1 if number % 2 else 1]:
            costs[index].append(runs[index]())
    return {label: _cell(ours, costs[0]) for label, ours in zip(contenders, costs[1:], strict=True)}


def _cell(ours: list[Cost], theirs: list[Cost]) -> str:
    ratio = statistics.median(a.wall / b.wall for a, b in zip(ours, theirs, strict=True))
    walls = (f"{statistics.median(each.wall for each in side) * 1000:,.0f}" for side in (ours, theirs))
    cpu = sum(each.cpu for each in ours) / sum(each.cpu for each in theirs)
    return f"**{ratio:.2f}** ({' / '.join(walls)} ms; CPU {cpu:.2f})"


def spawn(rig: Rig, rounds: int) -> Cells:
    def add() -> Cost:
        rig.end_daemon()  # its work in the background would slow git
        empty = rig.folder / "empty.git"
        rig.run("git", "init", "-q", "--bare", str(empty))
        cost = rig.run("git", f"--git-dir={empty}", "--work-tree=.", "add", "-A")
        shutil.rmtree(empty)
        return cost

    label = "first `spawn` until `status` answers, against `git add -A` | 2 | 1"
    return paired(rounds, add, {label: rig.first_spawn})


def shell(rig: Rig, rounds: int) -> Cells:
    def call() -> dict[str, object]:
        command = f"grep -rn fee shop | head -{next(_numbers)}"
        return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}

    def ours() -> Cost:
        fields = call()
        cost = rig.hook("PreToolUse", **fields)
        rig.hook("PostToolUse", **fields)
        return cost

    def after() -> Cost:
        fields = call()
        rig.hook("PreToolUse", **fields)
        return rig.hook("PostToolUse", **fields)

    contenders = {
        "hook before a shell call, against `python -c pass` | 1.5 | 1.2": ours,
        "the same by agent-guard-hooks (`hook-outbound`) | |": lambda: _peer(rig, "hook-outbound", call()),
        "hook after a shell call, against `python -c pass` | |": after,
    }
    return paired(rounds, partial(_bare, rig), contenders)


def edit(rig: Rig, rounds: int) -> Cells:
    file = rig.root / sample.SUITE

    def call() -> dict[str, object]:
        """It adds an assertion, to another test each time."""
        number = next(_numbers)
        old = "    assert prices.fee({0}) > {0}\n".format(number % sample.SUITE_TESTS)
        new = f"{old}    assert prices.fee(0) < {number}000\n"
        given = {"file_path": str(file), "old_string": old, "new_string": new}
        return {"tool_name": "Edit", "tool_input": given, "tool_use_id": str(number)}

    def ours() -> Cost:
        fields = call()
        cost = rig.hook("PreToolUse", **fields)
        given = fields["tool_input"]
        file.write_text(file.read_text().replace(given["old_string"], given["new_string"]))
        rig.hook("PostToolUse", **fields)
        return cost

    for event in ("PreToolUse", "PostToolUse"):
        rig.hook(event, tool_name="Read", tool_input={"file_path": str(file)}, tool_use_id="read")
    contenders = {
        "hook before a new edit to a file of 400 tests, against `python -c pass` | 3 | 2": ours,
        "the same by agent-guard-hooks (`hook-tamper`) | |": lambda: _peer(rig, "hook-tamper", call()),
    }
    original, first = file.read_text(), ours()
    cells = paired(rounds, partial(_bare, rig), contenders)
    _write(rig, sample.SUITE, original)  # or the next verdict would have a replay to run
    return cells | {"the first such edit of a daemon's life | |": f"{first.wall * 1000:,.0f} ms"}


def _bare(rig: Rig) -> Cost:
    return rig.run(sys.executable, "-c", "pass")


def _peer(rig: Rig, hook: str, fields: dict[str, object]) -> Cost:
    return rig.run(PEER, hook, stdin=rig.payload("PreToolUse", **fields))


def verify(rig: Rig, rounds: int) -> Cells:
    """The verdict is `blocked`, for want of a receipt. The rules have read the edit by then."""

    def ours() -> Cost:
        _change_source(rig)
        return rig.run("raebyes", "verify-turn", expect=2)

    def status() -> Cost:
        _change_source(rig)
        cost = rig.run("git", "status")
        rig.settle()
        return cost

    label = "`verify-turn` after a one-file edit, against `git status` | 2 | 1"
    status(), ours()
    return paired(rounds, status, {label: ours})


def _change_source(rig: Rig) -> None:
    text = (rig.root / sample.SOURCE).read_text()
    _write(rig, sample.SOURCE, re.sub(r"cents \+ \d+", f"cents + {next(_numbers)}", text))


def _write(rig: Rig, path: str, text: str) -> None:
    """As an agent's command."""
    fields = {"tool_name": "Bash", "tool_input": {"command": f"./edit {next(_numbers)}"}, "tool_use_id": "e"}
    rig.hook("PreToolUse", **fields)
    (rig.root / path).write_text(text)
    rig.hook("PostToolUse", **fields)


def execute(rig: Rig, rounds: int) -> Cells:
    costs: list[Cost] = []

    def ours() -> Cost:
        _change_source(rig)
        costs.append(cost := rig.run("raebyes", "exec", "--", "pytest"))
        if "RAEBYES_PROOF[" not in cost.output:
            sys.exit(f"`exec` gave no proof:\n{cost.output}")
        return cost

    def plain() -> Cost:
        _change_source(rig)
        return rig.run("pytest")

    # Each side compiles the suite once.
    for prefix in ((), ("raebyes", "exec", "--")):
        rig.run(*prefix, "pytest", "-k", "checksum_399")
    cells = paired(rounds, plain, {"`exec -- pytest` on a 5 s suite, against pytest | 1.10 | 1.03": ours})
    return cells | {"the first such run of a daemon's life | |": f"{costs[0].wall * 1000:,.0f} ms"}


def idle(rig: Rig, _: int) -> Cells:
    rig.hook("Stop", last_assistant_message="Done.")
    prompt, in_a_turn, stop = rig.hook("UserPromptSubmit", prompt="Go on"), _idle_share(rig), rig.hook("Stop")
    own, *children = (each.memory_info().rss / 1e6 for each in rig.processes())
    return {
        "memory of the daemon and its children, MB | 300 | 150": (
            f"**{own + sum(children):.0f}** ({own:.0f} + {sum(children):.0f})"
        ),
        "idle CPU between turns, share of a core | none | none": f"**{_idle_share(rig):.2%}**",
        "the same in an open turn | |": f"{in_a_turn:.2%}",
        "hooks at a prompt, and at a stop with nothing changed | |": (
            f"{prompt.wall * 1000:,.0f} and {stop.wall * 1000:,.0f} ms"
        ),
    }


def _idle_share(rig: Rig) -> float:
    rig.settle()
    before = rig.daemon_cpu()
    time.sleep(IDLE_SECONDS)
    return (rig.daemon_cpu() - before) / IDLE_SECONDS


# In the order in which they run, each with its rounds.
ROWS: dict[str, tuple[Callable[[Rig, int], Cells], int]] = {
    "spawn": (spawn, 3),
    "shell": (shell, 21),
    "edit": (edit, 21),
    "verify": (verify, 9),
    "exec": (execute, 5),
    "idle": (idle, 1),
}
