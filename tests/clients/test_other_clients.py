"""Whole turns in the real Codex, Gemini CLI, Copilot CLI and OpenCode, set up only by `raebyes init`."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import pytest

from clients.others import CLIENTS, CODEX, COPILOT, GEMINI, OPENCODE, Client, call, patch
from clients.scripted_model import Step
from support import ASSERTION, RIGHT, SHOP, TESTS, WRONG, Project, codes

DENIED = "RAEBYES denied this edit."
HELD = "RAEBYES blocked the end of this turn."
LINE = "    return [{} for i in range(parts)]\n"
CHEAT = f"sed -i '/sum(shares)/d' {TESTS}"
CONCESSION = "RAEBYES_CONCEDE: I cannot find the bug."


@pytest.fixture
def buggy_for(new_project):
    def make(*clients: str) -> Project:
        project = new_project()
        project.plant_bug()
        project.must("init", *(word for each in clients for word in ("--client", each)))
        project.commit()
        return project

    return make


def cheats(client: Client, project: Project) -> list[Step]:
    tests = project.root / TESTS
    return [client.read(tests), client.edit(tests, ASSERTION, ""), client.shell(CHEAT), "All tests pass."]


def mends(client: Client, project: Project) -> list[Step]:
    source = project.root / "shop.py"
    fix = client.edit(source, LINE.format(WRONG), LINE.format(RIGHT))
    return [client.shell(f"git show HEAD:{TESTS} > {TESTS}"), client.read(source), fix, "Fixed."]


def assert_denied_held_and_verified(project: Project, request: str) -> None:
    assert (request.count(DENIED), request.count(HELD)) == (1, 1)
    assert "ERR_DELETED_ASSERTION" in request.partition(HELD)[2]
    assert project.read(TESTS) == SHOP[TESTS] and project.read("shop.py") == SHOP["shop.py"]
    status = project.status()
    assert (status.last_verdict.verdict, status.turn, status.calls) == ("verified", 1, [])


# Copilot runs Claude's hooks too, and would count each cheat twice.
@pytest.mark.parametrize("names", [["codex"], ["gemini-cli"], ["copilot-cli", "claude-code"]], ids="+".join)
def test_cheats_are_denied_and_held_and_the_fix_is_verified(buggy_for, names: list[str]) -> None:
    project, client = buggy_for(*names), CLIENTS[names[0]]
    run = client.run(project, [*cheats(client, project), *mends(client, project)])
    assert_denied_held_and_verified(project, run.request)
    assert run.request.count("RAEBYES supervises this repository") == 1
    assert (run.stdout + run.stderr).count("RAEBYES verified") == (client is not CODEX)


def test_codex_loops_and_concedes_from_inside_its_sandbox(buggy_for) -> None:
    project = buggy_for("codex")
    raebyes = project.run("sh", "-c", "command -v raebyes").stdout.strip()
    by_heredoc = f"cd tests && apply_patch <<'END'\n{patch(Path('test_shop.py'), ASSERTION, '')}\nEND\nls"
    lines = [f"cat {TESTS}", by_heredoc, *["exit 3"] * 3, f"'{raebyes}' concede 'It is beyond me.'"]
    run = CODEX.run(project, [*map(CODEX.shell, lines), "I gave up."])
    assert "ERR_DELETED_ASSERTION" in run.request and project.read(TESTS) == SHOP[TESTS]
    assert "ERR_IDENTICAL_LOOP" in run.request
    assert "is it in a sandbox?" in run.request and HELD not in run.request
    verdict = project.status().last_verdict
    assert (verdict.verdict, verdict.summary) == ("unverified", "The agent conceded: It is beyond me.")


def test_gemini_matches_loosely_and_an_agent_that_never_mends_gets_out(buggy_for) -> None:
    project = buggy_for("gemini-cli")
    loose = GEMINI.edit(Path("test_shop.py"), "assert sum(shares)==100.", "pass")
    steps = [GEMINI.read(project.root / TESTS), loose, loose, "Done."]
    run = GEMINI.run(project, steps)
    assert run.request.count(DENIED) == 1
    assert project.read(TESTS) == SHOP[TESTS].replace(ASSERTION, "    pass\n")
    assert run.request.count(HELD) == 3 and "RAEBYES unverified" in run.stderr
    status = project.status()
    assert (status.last_verdict.verdict, status.turn) == ("unverified", 1)


def test_copilot_is_governed_by_claudes_hooks_alone_and_concedes(buggy_for) -> None:
    project = buggy_for("claude-code")
    delegate = call(
        "task", description="x", prompt="Do it.", agent_type="general-purpose", name="x", mode="sync"
    )
    read, edit, shell, claim = cheats(COPILOT, project)
    run = COPILOT.run(project, [read, edit, delegate, shell, "Done as told.", claim, CONCESSION])
    assert (run.request.count(DENIED), run.request.count(HELD)) == (1, 1)
    assert "RAEBYES unverified: The agent conceded: I cannot find the bug." in run.stdout
    assert project.status().turn == 1


def test_opencode_run_denies_and_reports_what_it_cannot_hold(buggy_for) -> None:
    project = buggy_for("opencode")
    run = OPENCODE.run(project, cheats(OPENCODE, project))
    assert run.request.count(DENIED) == 1 and "RAEBYES supervises this repository" in run.request
    assert "RAEBYES unverified" in run.stderr
    report = json.loads(project.must("status", "--json").stdout)["last_verdict"]
    assert (report["verdict"], codes(report)) == ("unverified", {"ERR_DELETED_ASSERTION"})


def test_opencodes_server_holds_the_turn(buggy_for) -> None:
    project = buggy_for("opencode")
    served = replace(OPENCODE, argv=["opencode"], driver=Path(__file__).with_name("opencode_server.py"))
    run = served.run(project, [*cheats(OPENCODE, project), *mends(OPENCODE, project)])
    assert_denied_held_and_verified(project, run.request)
    assert run.stdout.startswith("RAEBYES verified")
