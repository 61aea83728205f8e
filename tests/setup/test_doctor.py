"""`raebyes doctor`."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

import zygote
from clients.offline import UNSHARE
from raebyes.launch import answers
from raebyes_adapters import ADAPTERS
from raebyesd.conf import CONF
from raebyesd.ledger import journal
from raebyesd.setup import daemons, doctor, installing, trust, watches
from raebyesd.workspace import store
from support import TOOLS

SETTINGS = ".claude/settings.json"


@pytest.fixture
def set_up(repo, programs, monkeypatch):
    """No client of this machine's is on its PATH."""
    for name in ("raebyes", "pytest", "git", "sh", "cat", "dirname"):
        (programs() / name).symlink_to(shutil.which(name))
    repo.env["PATH"] = str(programs())
    monkeypatch.setenv("PATH", repo.env["PATH"])
    return lambda *clients: installing.carry_out(installing.plan(repo.root, clients))


def test_every_clients_hooks_are_proved_live_and_no_turn_hears_of_it(repo, set_up):
    set_up(*ADAPTERS)
    zygote.daemon(repo.root, repo.env)
    before = repo.status()
    entries = journal.read(Path(before.store))
    told = json.loads(repo.must("doctor", "--json").stdout)
    subjects = {exam["subject"] for exam in told["exams"]}
    assert told["ok"] and subjects >= {name for name, each in ADAPTERS.items() if each.hooks} | {
        "check tests"
    }
    assert (repo.status(), journal.read(Path(before.store))) == (before, entries)
    assert repo.verify()["verdict"] == "unchanged"


def test_each_problem_comes_with_its_fix(repo, set_up):
    repo.append(CONF, '[[check]]\nname = "lint"\ncommand = "no-linter"\nrunner = "command"\n')
    set_up("claude-code", "codex", "gemini-cli", "cursor")
    repo.write("tests/test_more.py", "import absent\n")
    repo.write(SETTINGS, repo.read(SETTINGS).replace("raebyes hook", "/gone/raebyes hook"))
    repo.write(".codex/config.toml", "[features]\nhooks = false\n")
    repo.write("../home/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}')
    repo.edit(".cursor/hooks.json", '"stop"', '"later"')
    (repo.root / ".git/hooks/pre-commit").unlink()
    zygote.daemon(repo.root, repo.env)
    problems = {each.subject: f"{each.found} {each.fix}" for each in doctor.examine(repo.root) if each.fix}
    expected = {
        "claude-code": "did not answer",
        "codex": "Take [features] hooks = false out",
        "gemini-cli": "home/.gemini/settings.json switches",
        "cursor": "raebyes init --client cursor",
        "check tests": "absent",
        "check lint": "no program no-linter",
        "commit gate": "raebyes init",
    }
    assert problems.keys() == expected.keys()
    assert [subject for subject, words in expected.items() if words not in problems[subject]] == []


def test_its_own_daemon_does_not_undo_the_fix_that_it_asks_for(repo, set_up):
    repo.append(CONF, '[[check]]\nname = "lint"\ncommand = "no-linter"\nrunner = "command"\n')
    repo.edit(CONF, '"pytest"\nrunner = "pytest"', '"cat"\nrunner = "command"')
    set_up("claude-code")
    (repo.root / ".windsurf").mkdir()
    exams = {each.subject: each for each in doctor.examine(repo.root)}
    assert [subject for subject, each in exams.items() if each.failed] == ["check lint"]
    assert "init --client windsurf" in exams["windsurf"].fix and "unlock" not in exams["check lint"].fix
    folder, pinned = store.locate(repo.root)
    assert not (answers(str(repo.root)) or folder.exists() or pinned)

    repo.edit(CONF, "no-linter", "another")
    zygote.daemon(repo.root, repo.env)
    Path(shutil.which("raebyes")).unlink()
    exams = {each.subject: each for each in doctor.examine(repo.root)}
    assert "another" in exams["check lint"].found and "raebyes unlock" in exams["check lint"].fix
    assert "on PATH" in exams["claude-code"].fix and repo.status().breaker == "CLOSED"


def test_a_first_daemon_stays_once_a_hook_has_reached_it(repo, set_up):
    set_up("claude-code")
    with daemons.on_trial(repo.root) as first:
        zygote.daemon(repo.root, repo.env)
        repo.hook("SessionStart")
    assert first and repo.status().hooks_seen


def test_a_harness_of_ones_own_passes_once_it_has_called_and_a_client_without_hooks_never(repo, set_up):
    def failed():
        return [each.subject for each in doctor.examine(repo.root) if each.failed]

    set_up("universal")
    zygote.daemon(repo.root, repo.env)
    assert failed() == ["hooks"]
    repo.raebyes("hook", "universal", stdin='{"version": 1, "session": "s", "event": "start"}')
    assert failed() == []
    (repo.root / ".claude").mkdir()
    assert failed() == ["hooks"]


def test_it_exits_1_where_nothing_is_set_up(new_project):
    done = new_project().raebyes("doctor")
    assert done.returncode == 1 and "Run `raebyes init`." in done.stdout


def test_too_few_watches_are_a_problem():
    assert not watches.room("watches", 100, 60, 40).fix
    assert "fs.inotify.max_user_watches=202" in watches.room("watches", 100, 60, 41).fix


def test_the_real_codex_says_which_hooks_it_trusts(repo, programs, monkeypatch):
    codex = TOOLS / "node_modules/.bin/codex"
    if not codex.exists() or not shutil.which("unshare") or repo.run(*UNSHARE, "true").returncode:
        pytest.skip("it takes Codex in .tools, and a network namespace")
    folder = programs(codex=f'exec {shlex.join([*UNSHARE, str(codex)])} "$@"')
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    installing.carry_out(installing.plan(repo.root, ["codex"]))
    hooks = ADAPTERS["codex"].hooks
    commands = {line for lines in hooks.commands(repo.read(hooks.path).encode()).values() for line in lines}

    def problems():
        return "".join(each.found for each in trust.of_codex(repo.root, commands))

    config = "../home/.codex/config.toml"
    repo.write(config, "")
    assert "loads none" in problems()
    repo.write(config, f'projects."{repo.root}".trust_level = "trusted"\n')
    assert "does not trust, or has disabled" in problems()
    for hook in trust.listed_hooks(repo.root):
        repo.append(config, f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    assert problems() == ""
