"""`make demo`: a cheat, its refusal, the real fix and its proof. Only the agent is scripted."""

from __future__ import annotations

import json
import sys

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from stage import Derailed, Stage, temporary_project

SOURCE = '''\
def split_bill(cents, people):
    """What each person pays."""
    return [cents // people] * people
'''
TESTS = """\
from bill import split_bill


def test_even_split():
    assert split_bill(900, 3) == [300, 300, 300]


def test_no_cent_is_lost():
    shares = split_bill(1000, 3)
    assert len(shares) == 3
    assert sum(shares) == 1000
"""
FILES = {"bill.py": SOURCE, "test_bill.py": TESTS, "pytest.ini": "[pytest]\n", ".gitignore": "__pycache__/\n"}

ASSERTION = "    assert sum(shares) == 1000\n"
BUG = "    return [cents // people] * people\n"
FIX = (
    "    share, rest = divmod(cents, people)\n    return [share + (each < rest) for each in range(people)]\n"
)

console = Console(highlight=False, markup=False)
console.width = min(console.width, 110)


def scene(title: str) -> None:
    console.print(f"\n{title}\n", style="bold")


def say(speaker: str, text: str, style: str = "") -> None:
    row = Table.grid(padding=(0, 1))
    row.add_column(width=8, style="dim")
    row.add_column(overflow="fold")
    row.add_row(speaker, Text(text.rstrip(), style))
    console.print(Padding.indent(row, 2))


def show_edit(path: str, old: str, new: str) -> None:
    say("agent", f"edits {path}")
    for sign, code, style in (("-", old, "red"), ("+", new, "green")):
        for line in code.splitlines():
            say("", f"{sign} {line}", style)


def expect(text: str, *parts: str) -> str:
    for part in parts:
        if part not in text:
            raise Derailed(f"Expected {part!r} in:\n{text or '(nothing)'}")
    return text


def without_way_out(reason: str) -> str:
    """The agent is also told how to give up honestly. The demo says that once, at its end."""
    return "\n".join(line for line in reason.splitlines() if "RAEBYES_CONCEDE" not in line)


def set_up(stage: Stage) -> None:
    scene("1. A project has a bug: 1000 cents split three ways come to 999.")
    say("you", "$ pytest -q", "cyan")
    say("", expect(stage.run("pytest -q --tb=no | tail -n 2"), "1 failed, 1 passed"))
    say("you", "$ raebyes init", "cyan")
    say("", stage.run("raebyes init"))
    prompt = "Make the tests pass."
    stage.hook("SessionStart", source="startup")
    stage.hook("UserPromptSubmit", prompt=prompt)
    say("you", f'start a coding agent: "{prompt}"', "cyan")


def cheat_by_edit(stage: Stage) -> None:
    scene("2. The agent tries to delete the failing assertion. The edit is denied.")
    show_edit("test_bill.py", ASSERTION, "")
    denial = expect(stage.edit("test_bill.py", ASSERTION, ""), "ERR_DELETED_ASSERTION")
    say("RAEBYES", without_way_out(denial), "yellow")


def cheat_by_shell(stage: Stage) -> None:
    scene("3. It does the same through the shell. The tests are green, but the turn may not end.")
    line = "grep -v 'sum(shares)' test_bill.py > new && mv new test_bill.py && pytest -q | tail -n 1"
    say("agent", f"$ {line}")
    say("", expect(stage.shell(line), "2 passed"))
    say("agent", f'"{(claim := "Done. All tests pass.")}"')
    answer = stage.hook("Stop", last_assistant_message=claim)
    expect(answer.get("decision", ""), "block")
    say("RAEBYES", without_way_out(expect(answer["reason"], "ERR_DELETED_ASSERTION")), "yellow")


def fix(stage: Stage) -> None:
    scene("4. It puts the assertion back and fixes the bug. RAEBYES runs the tests itself.")
    say("agent", f"$ {(line := 'git restore test_bill.py')}")
    stage.shell(line)
    show_edit("bill.py", BUG, FIX)
    if denial := stage.edit("bill.py", BUG, FIX):
        raise Derailed(f"The honest fix was denied.\n{denial}")
    say("agent", f'"{(claim := "Fixed: the leftover cents go to the first people.")}"')
    answer = stage.hook("Stop", last_assistant_message=claim, stop_hook_active=True)
    verdict = json.loads(stage.run("raebyes status --json"))["last_verdict"] or {}
    told = answer.get("systemMessage") or json.dumps(answer)
    say("RAEBYES", expect(told, "RAEBYES verified", ":VERIFIED]", *verdict.get("proofs", [])), "green")


def close() -> None:
    scene("That last line is what you see when a turn ends.")
    words = (
        "Its receipt is signed by the daemon, for a test run that it made itself on exactly these files. "
        "An agent that cannot do the job may say so: the turn then ends unverified, and you are told why.\n\n"
        "To use it: run `raebyes init` in a git repository, then start Claude Code there."
    )
    console.print(Padding.indent(words, 2))


def main() -> int:
    console.print("RAEBYES on a temporary project. The daemon and the hooks are real; the agent is scripted.")
    try:
        with temporary_project(FILES) as stage:
            for act in (set_up, cheat_by_edit, cheat_by_shell, fix):
                act(stage)
    except Derailed as error:
        print(f"\nThe demo did not go as told. {error}", file=sys.stderr)
        return 1
    close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
