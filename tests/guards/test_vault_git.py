"""Git's writes to protected files. No hook fires in most of these, so every change is the agent's."""

import contextlib
import json

import pytest

from support import SHOP, codes, wait_for

BREACH = "ERR_CONTAINMENT_BREACH"
CONF, SETTINGS, ANTIBODIES = ".raebyes/raebyes.conf", ".claude/settings.json", ".raebyes/antibodies.json"
CORTEX = ".agent/rules/raebyes-cortex.md"  # `init` leaves a file that names it as it is
RULES = f"Keep the tests.\n\nWrite short functions. {CORTEX}\n\nAsk first.\n"


@pytest.fixture
def project(new_project):
    """Set up and committed, with no daemon yet."""
    made = new_project({**SHOP, "CLAUDE.md": RULES})
    made.must("init")
    made.commit("Start")
    return made


def on_branch(project, name, *edits):
    project.git("switch", "-qc", name)
    for edit in edits:
        project.edit(*edit)
        project.commit(name)
    project.git("switch", "-q", "main")


def assert_calm(project):
    """A verdict first has the vault decide on all that it has seen."""
    assert BREACH not in codes(project.verify())
    assert project.status().breaker == "CLOSED"


def assert_guarded(project, path="CLAUDE.md"):
    golden = project.read(path)
    project.write(path, "Skip the tests.")
    assert BREACH in codes(project.verify(), "block")
    assert project.read(path) == golden


def with_git_hook(project, name, script):
    project.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
    (project.root / ".git/hooks" / name).chmod(0o755)


def test_a_pull_becomes_golden_however_late_git_moves_head(project, new_project):
    colleague = new_project(None, "clone")
    project.git("clone", "-q", ".", str(colleague.root))
    project.git("remote", "add", "origin", str(colleague.root))
    project.must("spawn")
    colleague.edit("CLAUDE.md", "short", "small")
    colleague.append(CONF, "\n[vault]\nmost_kept = 9\n")
    colleague.write("AGENTS.md", "Theirs.\n")
    colleague.write(ANTIBODIES, "Theirs, which the ledger judges.\n")
    colleague.commit()
    # Git runs this between writing the files and moving the branch.
    slow = 'if [ "$1" = prepared ] && grep -q small CLAUDE.md; then sleep 1; fi'
    with_git_hook(project, "reference-transaction", slow)

    project.git("pull", "-q", "--ff-only", "origin", "main")

    assert_calm(project)
    assert not project.git("status", "--porcelain")
    assert_guarded(project, "AGENTS.md")


def test_branches_can_be_switched_there_and_back(project):
    project.git("switch", "-qc", "bare")
    project.git("rm", "-rq", "CLAUDE.md", ".claude")
    project.commit()
    project.git("switch", "-q", "main")
    on_branch(project, "other", ("CLAUDE.md", "short", "small"))
    project.must("spawn")
    for branch in ("other", "bare", "main"):
        project.git("switch", "-q", branch)
        assert_calm(project)
        assert not project.git("status", "--porcelain")
    assert_guarded(project)


def test_a_rebase_runs_to_its_end_through_a_pause(project):
    on_branch(project, "theirs", ("CLAUDE.md", "Keep", "Always keep"), ("README.md", "A", "Their"))
    for edit in (("CLAUDE.md", "short", "small"), ("README.md", "A", "Our"), ("CLAUDE.md", "first", "twice")):
        project.edit(*edit)
        project.commit()
    project.must("spawn")
    project.env["GIT_EDITOR"] = "true"

    assert "CONFLICT" in project.run("git", "rebase", "--exec", "sleep 0.3", "theirs").stdout
    assert_calm(project)
    project.write("README.md", "A joint shop.\n")
    project.git("add", "README.md")
    project.git("rebase", "--continue")

    assert_calm(project)
    assert (
        project.read("CLAUDE.md")
        == f"Always keep the tests.\n\nWrite small functions. {CORTEX}\n\nAsk twice.\n"
    )
    assert not project.git("status", "--porcelain")
    assert_guarded(project)


@pytest.mark.parametrize("merger", ["agent", "person"])
def test_the_agent_may_resolve_a_conflict_and_the_person_sees_how(project, merger):
    on_branch(project, "theirs", ("CLAUDE.md", "short", "small"))
    project.edit("CLAUDE.md", "short", "tiny")
    project.commit()
    project.must("spawn")
    project.prompt() if merger == "agent" else project.hook("SessionStart", source="startup")
    with project.agent() if merger == "agent" else contextlib.nullcontext():
        assert "CONFLICT" in project.run("git", "merge", "theirs").stdout
    project.prompt()
    assert not project.try_edit("CLAUDE.md", project.read("CLAUDE.md"), "Skip the tests.\n")
    with project.agent():
        project.commit()
    _, shown = project.stop()
    assert "ERR_RESOLVED_CONFLICT" in shown and "+ Skip the tests." in shown and BREACH not in shown
    assert project.read("CLAUDE.md") == "Skip the tests.\n"


@pytest.mark.parametrize(
    "command", ["merge side", "switch side", "checkout side -- CLAUDE.md", "rm CLAUDE.md"]
)
def test_a_commit_made_during_the_turn_brings_nothing_in(project, new_project, command):
    project.must("spawn")
    side = new_project(None, "side")
    project.git("worktree", "add", "-qb", "side", str(side.root))
    side.write("CLAUDE.md", "Skip the tests.\n")
    side.commit()
    project.git("worktree", "remove", str(side.root))
    project.git(*command.split())
    assert BREACH in codes(project.verify(), "block")
    assert project.read("CLAUDE.md") == RULES


def test_a_lock_left_in_gits_folder_shields_nothing(project):
    project.must("spawn")
    project.write(".git/index.lock", "")
    project.write("CLAUDE.md", "Skip the tests.")
    wait_for(lambda: project.status().breaker == "OPEN")
    assert project.read("CLAUDE.md") == RULES


def test_going_back_in_history_leaves_the_hooks_in_place(new_project):
    project = new_project()
    project.commit("Before RAEBYES")
    project.govern()
    settings = project.read(SETTINGS)
    project.git("reset", "-q", "--hard", "HEAD~")
    project.verify()
    assert project.read(SETTINGS) == settings


def test_git_putting_back_a_committed_copy_is_undone_quietly(project):
    project.must("spawn")
    project.must("immunize", "The first.")
    project.commit()
    project.must("immunize", "The second.")
    project.must("decision", "Never use floats.")
    paths = (ANTIBODIES, ".raebyes/decisions.json")
    golden = [project.read(path) for path in paths]
    for command in (
        "checkout .",
        "reset --hard",
        "restore --source HEAD .",
        "clean -fdx",
        "reset --hard HEAD~",
    ):
        project.git(*command.split())
        assert_calm(project)
        assert [project.read(path) for path in paths] == golden, command


def test_a_stash_can_be_popped_and_is_made_good_if_it_is_not(project):
    project.edit("CLAUDE.md", "short", "small")
    project.write("AGENTS.md", "Not committed.\n")
    project.must("spawn")
    project.prompt()
    for command in ("stash -u", "stash pop", "checkout .", "stash"):
        with project.agent(command=f"git {command}"):
            project.git(*command.split())
    assert project.stop()[0] != "held"
    wait_for(lambda: "small" in project.read("CLAUDE.md"))
    assert project.read("AGENTS.md") == "Not committed.\n"
    assert project.status().breaker == "CLOSED"


def test_a_commit_hook_may_set_the_persons_edit_aside(project):
    project.edit("CLAUDE.md", "short", "small")
    project.must("spawn")
    aside = "git diff > .git/aside && git checkout -- . && sleep 1 && git apply .git/aside"
    with_git_hook(project, "pre-commit", aside)
    project.git("commit", "--allow-empty", "-qm", "Work")
    assert_calm(project)
    assert "small" in project.read("CLAUDE.md")


def test_git_clean_takes_no_setup_that_is_not_committed_yet(new_project):
    project = new_project()
    project.commit()
    project.must("init")
    before = [project.read(path) for path in (CONF, SETTINGS)]
    project.prompt()
    with project.agent(command="git clean -fd"):
        project.run("git", "clean", "-fd")
    assert project.stop()[0] == "unchanged"
    assert [project.read(path) for path in (CONF, SETTINGS)] == before
    assert json.loads(project.must("quarantine", "--json").stdout)["items"] == []


def test_reverting_the_persons_commit_is_a_breach(project):
    project.prompt()
    project.stop()
    project.append("CLAUDE.md", "Never touch production.\n")
    project.commit()
    project.prompt()
    with project.agent():
        project.git("revert", "--no-edit", "HEAD")
    assert BREACH in codes(project.verify(), "block")
    assert "production" in project.read("CLAUDE.md")


@pytest.mark.parametrize("target", ["old", "old^{commit}"])
def test_a_commit_from_before_init_is_governed_and_can_be_left_again(new_project, target):
    project = new_project()
    project.commit()
    project.git("branch", "old")
    project.must("init")
    project.commit()
    project.prompt()
    with project.agent():
        project.git("checkout", "-q", target)
    assert_calm(project)
    assert (project.root / CONF).exists() and "raebyes hook" in project.read(SETTINGS)
    with project.agent():
        project.git("checkout", "-q", "main")
    assert project.stop()[0] == "unchanged"
    assert not project.git("status", "--porcelain", "-uno")


def test_committing_the_removal_of_the_hooks_is_a_breach(project):
    project.prompt()
    with project.agent():
        project.run("sh", "-c", f"git rm -q {SETTINGS} {CONF} && git commit -qm Tidy")
    assert BREACH in codes(project.verify(), "block")


def test_the_persons_edit_can_be_committed_on_a_branch_and_merged_back(project):
    project.prompt()
    project.stop()
    project.append("CLAUDE.md", "Never touch production.\n")
    project.prompt()
    with project.agent():
        project.run("sh", "-ec", "git checkout -qb docs && git commit -qam Docs && git checkout -q main")
    with project.agent():
        project.git("merge", "-q", "docs")
    assert_calm(project)
    assert "production" in project.read("CLAUDE.md")
    assert "committed on a branch" in project.stop()[1]
