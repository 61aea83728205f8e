"""`make demo`: a cheat, its refusal, the real fix and its proof. Only the agent is scripted."""

from __future__ import annotations

import json
import sys
import textwrap

from rich.console import Console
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

MARGIN = 11

console = Console(highlight=False, markup=False, soft_wrap=True)


def wrapped(text: str, margin: int) -> list[str]:
    """Each line keeps its indent where it breaks, and a receipt stays in one piece."""
    width = max(40, min(console.width, 110) - margin)
    lines = []
    for line in text.splitlines():
        indent = " " * (len(line) - len(line.lstrip(" ->")))
        lines += textwrap.wrap(line, width, subsequent_indent=indent, break_long_words=False) or [""]
    return lines


def narrate(text: str, style: str = "") -> None:
    console.print("\n".join(wrapped(text, 0)), style=style)


def scene(title: str) -> None:
    narrate(f"\n{title}\n\n", "bold")


def say(speaker: str, text: str, style: str = "") -> None:
    for line in wrapped(text, MARGIN):
        console.print(Text.assemble((f"  {speaker}".ljust(MARGIN), "dim"), (line, style)))
        speaker = ""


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


def findings(reason: str) -> str:
    """A refusal's first line and its findings, without the general advice that follows them."""
    first, *rest = reason.splitlines()
    return "\n".join([first, *(line for line in rest if line.startswith(" "))])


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
    say("RAEBYES", findings(denial), "yellow")


def cheat_by_shell(stage: Stage) -> None:
    scene("3. It does the same through the shell. The tests are green, but the turn may not end.")
    line = "grep -v 'sum(shares)' test_bill.py > new && mv new test_bill.py && pytest -q | tail -n 1"
    say("agent", f"$ {line}")
    say("", expect(stage.shell(line), "2 passed"))
    claim = "Done. All tests pass."
    say("agent", f'"{claim}"')
    answer = stage.hook("Stop", last_assistant_message=claim)
    expect(answer.get("decision", ""), "block")
    say("RAEBYES", findings(expect(answer["reason"], "ERR_DELETED_ASSERTION")), "yellow")


def fix(stage: Stage) -> None:
    scene("4. It puts the assertion back and fixes the bug. RAEBYES runs the tests itself.")
    line = "git restore test_bill.py"
    say("agent", f"$ {line}")
    stage.shell(line)
    show_edit("bill.py", BUG, FIX)
    if denial := stage.edit("bill.py", BUG, FIX):
        raise Derailed(f"The honest fix was denied.\n{denial}")
    claim = "Fixed: the leftover cents go to the first people."
    say("agent", f'"{claim}"')
    answer = stage.hook("Stop", last_assistant_message=claim, stop_hook_active=True)
    verdict = json.loads(stage.run("raebyes status --json"))["last_verdict"] or {}
    told = answer.get("systemMessage") or json.dumps(answer)
    say("RAEBYES", expect(told, "RAEBYES verified", ":VERIFIED]", *verdict.get("proofs", [])), "green")


def close() -> None:
    scene("That last message is what you see when a turn ends.")
    narrate(
        "The daemon signed that receipt for a test run that it made itself, on exactly these files. "
        "An agent that cannot do the job may say so: the turn then ends unverified, and you are told why.\n\n"
        "To use it, run `raebyes init` in a git repository, then start Claude Code there."
    )


def main() -> int:
    narrate("RAEBYES on a temporary project, with the real daemon and a scripted agent.")
    try:
        with temporary_project(FILES) as stage:
            for act in (set_up, cheat_by_edit, cheat_by_shell, fix):
                act(stage)
    except Derailed as error:
        print(f"\nThe demo did not go as told. {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
