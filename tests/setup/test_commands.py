"""`init` and `uninstall` as a person or an agent runs them, beside an armed vault."""

import json
import shutil
from pathlib import Path

import pytest

import raebyes
from raebyes.launch import answers
from raebyesd.setup import installing
from support import SHOP, TESTS, codes

SETTINGS = ".claude/settings.json"


def init(project, *clients):
    return raebyes.Client(project.root).request("install", clients=clients)


def test_a_dry_run_shows_the_diff_and_writes_nothing(repo, snapshot):
    repo.write("GEMINI.md", "Rules \x1b[2J\n")
    before = snapshot(repo.root)
    shown = repo.must("init", "--dry-run", "--client", "gemini-cli").stdout
    assert "+++ .gemini/settings.json" in shown and "+Read and follow" in shown and "\x1b" not in shown
    assert snapshot(repo.root) == before


def test_it_says_what_keeps_its_hooks_from_a_client_or_a_teammate(repo):
    repo.write(".gitignore", ".claude/\n")
    repo.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    told = installing.outcome(installing.plan(repo.root, ["claude-code", "codex"]))
    assert SETTINGS in told.local and SETTINGS not in told.written and ".codex/hooks.json" in told.written
    switch, ignored = told.notes
    assert "settings.local.json switches the hooks off" in switch and f"Git ignores {SETTINGS}," in ignored


def test_a_file_in_the_place_of_a_folder_is_named(repo):
    repo.write(".codex", "")
    with pytest.raises(raebyes.RaebyesError, match=r"\.codex is a file"):
        installing.plan(repo.root, ["codex"])


def test_the_vault_undoes_neither_command_and_uninstall_is_the_persons(new_project, snapshot):
    project = new_project()
    project.commit()
    before = snapshot(project.root)
    project.govern()
    written = json.loads(project.must("init", "--json", "--client", "cursor").stdout)["written"]
    assert set(written) == {".cursor/hooks.json", ".cursor/mcp.json", "AGENTS.md"}
    shutil.rmtree(project.root / ".raebyes/shims")  # as `git clean -x` does
    report = project.verify()
    assert (report["verdict"], codes(report)) == ("unchanged", set())
    assert all((project.root / path).exists() for path in written)

    assert "the person's" in project.denial("Bash", command="raebyes uninstall")
    assert project.raebyes("uninstall", stdin="y\n").returncode == 1
    with project.agent():
        assert "tool call" in project.as_person("uninstall").stderr
    assert project.as_person("uninstall", answer="n").returncode == 1
    assert "raebyes" in project.read(SETTINGS)

    told = json.loads(project.as_person("uninstall", "--json").stdout)
    assert not answers(str(project.root.resolve())) and Path(told["store"], "store.sqlite").exists()
    assert (snapshot(project.root), told["kept"]) == (before, [])


def test_an_agent_gets_nothing_into_the_baseline_or_past_the_vault_by_init(new_project):
    project = new_project({**SHOP, ".husky/pre-commit": "lint\n"}).govern()
    baseline, settings = project.status().baseline, project.read(SETTINGS)
    project.write(".husky/pre-commit", "true\n")
    (project.root / "AGENTS.md").symlink_to(TESTS)
    assert set(init(project, "universal")["written"]) == {".husky/pre-commit", TESTS}
    assert project.status().baseline == baseline

    (project.root / "GEMINI.md").symlink_to(SETTINGS)
    with pytest.raises(raebyes.RaebyesError, match="protected"):
        init(project, "gemini-cli")
    assert project.read(SETTINGS) == settings
