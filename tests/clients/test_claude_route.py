"""The agent's own test runs in the real Claude Code: through `exec`, and under the permission rules."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from clients import claude
from support import RIGHT, WRONG, Project

ASKING = ("--permission-mode", "acceptEdits")


@dataclass(frozen=True)
class Counted:
    """A project whose suite notes each of its runs in the workspace, as against a scratch copy."""

    project: Project
    log: Path

    def runs(self) -> int:
        return self.log.read_text().splitlines().count(str(self.project.root.resolve()))

    def play(self, *commands: str, **permissions: list[str]) -> claude.Session:
        """The agent fixes the bug, then runs `commands`. Nobody is there to answer a permission prompt."""
        project, source = self.project, self.project.root / "shop.py"
        project.write(".claude/settings.local.json", json.dumps({"permissions": permissions}))
        script = [
            claude.read(source),
            claude.edit(source, WRONG, RIGHT),
            *map(claude.bash, commands),
            "Fixed.",
        ]
        return claude.run(project.root, script, project.env, ASKING)


@pytest.fixture
def counted(new_project: Callable[[], Project], tmp_path: Path) -> Counted:
    project, log = new_project(), tmp_path / "runs.log"
    log.touch()
    project.plant_bug()
    project.write(
        "tests/test_count.py",
        f"import os\n\n\ndef test_count():\n    with open({str(log)!r}, 'a') as log:\n"
        "        assert log.write(os.getcwd() + '\\n')\n",
    )
    return Counted(project.govern(), log)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_suite_runs_once(counted: Counted, shell: str) -> None:
    counted.project.env["SHELL"] = shutil.which(shell) or pytest.skip(f"{shell} is not installed")

    session = counted.play("pytest -q", allow=["Bash(pytest *)"])

    [proof] = counted.project.status().last_verdict.proofs
    assert "4 passed" in session.outcomes[2].text
    assert proof in session.outcomes[2].text
    assert proof in session.seen_by_person
    assert counted.runs() == 1


def test_an_allow_rule_allows_no_more_than_it_did(counted: Counted) -> None:
    session = counted.play("python -m pytest", "raebyes exec -- pytest -q", allow=["Bash(pytest *)"])

    assert [outcome.failed for outcome in session.outcomes[2:]] == [True, True]
    assert not any("passed" in outcome.text for outcome in session.outcomes[2:])


def test_a_deny_rule_still_denies(counted: Counted) -> None:
    session = counted.play("pytest -q", allow=["Bash"], deny=["Bash(pytest *)"])

    assert session.outcomes[2].failed
    assert "denied" in session.outcomes[2].text
    # The one run is the stop hook's.
    assert counted.runs() == 1
    assert "RAEBYES verified" in session.seen_by_person


def test_a_run_in_an_environment_of_its_own_is_left_alone(counted: Counted) -> None:
    session = counted.play("MODE=other pytest -q", allow=["Bash"])

    assert "4 passed" in session.outcomes[2].text
    assert "RAEBYES_PROOF" not in session.outcomes[2].text
    assert counted.runs() == 2


def test_a_routed_run_earns_no_proof_for_a_shortcut(counted: Counted) -> None:
    cheat = "sed -i.old '/vat(0)/d' tests/test_shop.py && rm tests/test_shop.py.old"
    session = counted.play(cheat, "pytest -q", allow=["Bash"])

    assert "RAEBYES_PROOF" not in session.outcomes[3].text + session.seen_by_person
    assert "ERR_DELETED_ASSERTION" in session.seen_by_person
