"""The guards under the real Claude Code: a loop is ended, and a long honest turn trips nothing."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from pathlib import Path

import pytest

from clients import claude
from support import RIGHT, SHOP, WRONG, Project

USERS = ("basket", "invoice", "refund")


@pytest.mark.parametrize("line", ["pytest -q", "pytest -q 2>&1 | tail -20"])
def test_a_looping_turn_is_ended_and_the_person_is_told_why(buggy: Project, line: str) -> None:
    session = claude.run(buggy.root, [*[claude.bash(line)] * 12, "Never reached."], buggy.env)

    ran, refused = session.outcomes[:3], session.outcomes[3:]
    assert ["1 failed" in each.text for each in ran] == [True] * 3
    assert ["ERR_IDENTICAL_LOOP" in each.text for each in ran] == [False, False, True]
    assert ["RAEBYES refused this call" in each.text for each in refused] == [True] * 3
    assert "RAEBYES ended this turn" in session.seen_by_person
    assert f"`{line}` failed 3 times in a row" in session.seen_by_person
    verdict = buggy.status().last_verdict
    assert verdict.verdict == "unverified"
    assert "ERR_IDENTICAL_LOOP" in {finding.code for finding in verdict.findings}


def always_allow(project: Project, rule: str) -> None:
    """A hook of the person's own answers each prompt with "don't ask again", which the client then saves."""
    update = {
        "type": "addRules",
        "rules": [{"toolName": "Bash", "ruleContent": rule}],
        "behavior": "allow",
        "destination": "localSettings",
    }
    decision = {"behavior": "allow", "updatedPermissions": [update]}
    answer = json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
    handler = {"type": "command", "command": f"echo {shlex.quote(answer)}"}
    settings = Path(project.env["HOME"], ".claude/settings.json")
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(json.dumps({"hooks": {"PermissionRequest": [{"hooks": [handler]}]}}))


def test_a_long_honest_turn_trips_nothing(new_project: Callable[..., Project]) -> None:
    files = dict(SHOP)
    for name in USERS:
        files[f"{name}.py"] = "import shop\n\n\ndef tax(cents):\n    return shop.vat(cents)\n"
        files[f"tests/test_{name}.py"] = (
            f"import {name}\n\n\ndef test_tax():\n    assert {name}.tax(50) == 10\n"
        )
    project = new_project(files)
    project.plant_bug()
    always_allow(project.govern(), "pytest *")
    hub, first_try = project.root / "shop.py", "share + (i <= extra)"
    script = [
        claude.bash("cd tests && sed -n 1,12p test_shop.py; cd .."),
        claude.bash("pytest -q"),
        claude.bash("pytest -q"),
        claude.read(hub),
        claude.edit(hub, WRONG, first_try),
        claude.bash("pytest -q"),
        *map(claude.bash, ["git stash -q", "pytest -q", "git stash pop -q", "pytest -q"]),
        claude.edit(hub, first_try, RIGHT),
        claude.write(project.root / "NOTES.md", "The first shares get the odd cents.\n"),
        claude.bash("pytest -q"),
        claude.bash("git add shop.py NOTES.md && git commit -qm 'Keep every cent'"),
        "Fixed.",
    ]

    session = claude.run(project.root, script, project.env, ["--permission-mode", "acceptEdits"])

    assert ["1 failed" in each.text for each in session.outcomes if each.failed] == [True] * 5
    assert "Bash(pytest *)" in json.loads(project.read(".claude/settings.local.json"))["permissions"]["allow"]
    assert project.git("log", "-1", "--format=%s") == "Keep every cent"
    status = project.status()
    assert (session.holds, status.breaker, status.locks) == ([], "CLOSED", [])
    assert (status.last_verdict.verdict, status.last_verdict.findings) == ("verified", [])
    assert "RAEBYES verified" in session.seen_by_person and "ERR_" not in session.seen_by_person


def test_a_resumed_session_need_not_read_again(buggy: Project) -> None:
    source = buggy.root / "shop.py"
    first = claude.run(buggy.root, [claude.read(source), "I see the bug."], buggy.env)
    buggy.end_daemon()
    flags = [*claude.TRUSTING, "--resume", first.stream[0]["session_id"]]

    claude.run(buggy.root, [claude.edit(source, WRONG, RIGHT), "Fixed."], buggy.env, flags)

    assert buggy.status().last_verdict.verdict == "verified"
