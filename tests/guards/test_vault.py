"""Damage to protected files, and whose edits are left alone."""

import contextlib
import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import raebyes
from raebyesd.conf import parse_conf
from support import SHOP, codes, wait_for

BREACH = "ERR_CONTAINMENT_BREACH"
CONF, SETTINGS, LOCAL = ".raebyes/raebyes.conf", ".claude/settings.json", ".claude/settings.local.json"
CORTEX = ".agent/rules/raebyes-cortex.md"
RULES = f"Keep the tests.\n\nWrite short functions. {CORTEX}\n\nAsk first.\n"
OFF = '{"disableAllHooks": true}'


@pytest.fixture
def ruled(new_project):
    return new_project({**SHOP, "CLAUDE.md": RULES}).govern()


def state_of(file):
    with contextlib.suppress(OSError):
        mode = file.lstat().st_mode
        return mode, file.read_bytes() if stat.S_ISREG(mode) else os.readlink(file)
    return None


@contextlib.contextmanager
def undone(project, path):
    before = state_of(project.root / path)
    yield project.root / path
    wait_for(lambda: state_of(project.root / path) == before)


def breaches(project):
    return {each.path: each for each in project.status().open_findings if each.code == BREACH}


def journal(project, kind):
    with contextlib.closing(sqlite3.connect(Path(project.status().store) / "journal.sqlite")) as db:
        entries = [json.loads(text) for (text,) in db.execute("SELECT entry FROM entries")]
    return [entry for entry in entries if entry["kind"] == kind]


def kept(project):
    """The quarantine's bytes, each with its item."""
    folder = Path(project.status().store) / "quarantine"
    with contextlib.suppress(FileNotFoundError):
        items = json.loads((folder / "index.json").read_text())["items"]
        return {(folder / item["digest"]).read_bytes(): item for item in items}
    return {}


def test_every_kind_of_damage_is_undone_logged_and_kept(new_project, tmp_path):
    added = ["règles à moi.md", "ci/build.yml", "ci/deep/lint.yml"]
    files = ["CLAUDE.md", "AGENTS.md", "GEMINI.md", ".cursorrules", CORTEX, ".cursor/mcp.json", *added]
    project = new_project(
        {**SHOP, **dict.fromkeys([*files, ".gemini/settings.json"], b"\xef\xbb\xbfOne\r\n")}
    )
    project.govern(conf='[vault]\nprotect = ["règles à moi.md", "ci/"]\n')
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "mcp.json").write_text("not ours")

    with undone(project, "CLAUDE.md") as file:
        file.write_text("overwritten")
    with undone(project, "AGENTS.md") as file:
        file.unlink()
    with undone(project, "GEMINI.md") as file:
        file.rename(project.root / "old.md")
    with undone(project, ".cursorrules") as file:
        file.rename(outside / "rules")
    with undone(project, SETTINGS) as file:
        file.chmod(0)
    with undone(project, CONF) as file:
        (outside / "link").symlink_to(outside / "mcp.json")
        (outside / "link").replace(file)
    with undone(project, CORTEX):
        shutil.rmtree(project.root / ".agent", ignore_errors=True)
    with undone(project, ".cursor/mcp.json"):
        (project.root / ".cursor").rename(outside / "cursor")
        with contextlib.suppress(FileExistsError):
            (project.root / ".cursor").symlink_to(outside)
    with undone(project, LOCAL) as file:
        file.write_text(OFF)
    with undone(project, ".raebyes/shims/git"):
        (outside / "git").write_text("exit 0")
        (outside / "git").rename(project.root / ".raebyes/shims/git")
    with undone(project, ".raebyes/decisions.json") as file:
        file.write_text("forged")
    with undone(project, added[0]) as file, file.open("a") as stream:
        stream.write("appended")
    with undone(project, added[1]) as file:
        os.mkfifo(outside / "pipe")
        (outside / "pipe").replace(file)
    with undone(project, added[2]) as file:
        os.link(file, outside / "alias")
        (outside / "alias").write_text("by a hard link")

    report = project.verify()
    hit = {*files, SETTINGS, CONF, LOCAL, ".raebyes/shims/git", ".raebyes/decisions.json"}
    assert {each["path"] for each in report["findings"] if each["code"] == BREACH} == hit
    assert {entry["findings"][0]["path"] for entry in journal(project, "breach")} == hit
    assert (report["verdict"], project.status().breaker) == ("blocked", "OPEN")
    written = {b"overwritten", OFF.encode(), b"exit 0", b"forged", b"by a hard link"}
    assert kept(project).keys() >= {*written, b"\xef\xbb\xbfOne\r\nappended"}
    assert (outside / "mcp.json").read_text() == "not ours"


def test_a_breach_outlives_a_kill_until_the_person_clears_it(ruled):
    with undone(ruled, CONF) as file:
        file.write_text('[[check]]\nname = "t"\ncommand = "true"\nrunner = "command"\n')
    first = wait_for(lambda: breaches(ruled))[CONF]
    assert 'command = "true"' in first.new
    ruled.end_daemon(kill=True)
    ruled.must("spawn")
    assert BREACH in codes(ruled.verify(), "block")
    assert ruled.as_person("approve", first.id).returncode == 0
    assert not breaches(ruled)

    with undone(ruled, CONF) as file:
        file.write_text('[[check]]\nname = "t"\ncommand = "true"\nrunner = "command"\n')
    assert BREACH in codes(ruled.verify(), "block")
    assert ruled.as_person("reset").returncode == 0
    assert not breaches(ruled)
    assert ruled.verify()["verdict"] == "unchanged"


def test_what_a_slow_writer_writes_after_the_restore_is_kept(ruled):
    with undone(ruled, "CLAUDE.md") as file:
        stream = file.open("w")
    with stream:
        wait_for(lambda: breaches(ruled))
        stream.write("hours of work")
    wait_for(lambda: b"hours of work" in kept(ruled))
    assert ruled.read("CLAUDE.md") == RULES


def test_a_writer_in_a_tight_loop_loses_and_fills_nothing(new_project):
    project = new_project({**SHOP, "CLAUDE.md": RULES, "AGENTS.md": RULES})
    project.govern(conf="[vault]\nmost_logged = 3\nmost_kept = 10\n")
    with undone(project, "AGENTS.md") as file:
        file.write_text("written once")
    loop = (
        "import itertools\nfor n in itertools.count():\n  with open('CLAUDE.md', 'w') as f: f.write(str(n))"
    )
    with (
        undone(project, "CLAUDE.md"),
        subprocess.Popen([sys.executable, "-c", loop], cwd=project.root) as writer,
    ):
        try:
            wait_for(lambda: "Dropped" in project.must("quarantine").stdout)
            wait_for(
                lambda: any(f"hit {n} more" in breaches(project)["CLAUDE.md"].message for n in range(3, 99))
            )
        finally:
            writer.kill()
    report = project.verify()
    assert project.read("CLAUDE.md") == RULES
    assert len(journal(project, "breach")) == 3
    assert len(kept(project)) <= 10 and b"written once" in kept(project)
    assert any("dropped versions" in each["message"] for each in report["findings"])


def test_the_quarantine_lists_shows_and_restores(ruled):
    assert "empty" in ruled.must("quarantine").stdout
    with undone(ruled, "CLAUDE.md") as file:
        file.write_text("Mine \x1b[2J\n")
    name = wait_for(lambda: kept(ruled))[b"Mine \x1b[2J\n"]["id"]
    ruled.end_daemon()

    assert [item["id"] for item in json.loads(ruled.must("quarantine", "--json").stdout)["items"]] == [name]
    shown = ruled.must("quarantine", "show", name).stdout
    assert "-Keep the tests." in shown and "+Mine \\x1b[2J" in shown
    assert ruled.must("quarantine", "show", name, "--raw").stdout == "Mine \x1b[2J\n"
    assert "has no QRN-9" in ruled.raebyes("quarantine", "show", "QRN-9").stderr
    assert "person's command" in ruled.raebyes("quarantine", "restore", name).stderr

    assert ruled.as_person("quarantine", "restore", name).returncode == 0
    assert ruled.as_person("reset").returncode == 0
    assert ruled.verify()["verdict"] == "unchanged"
    assert ruled.read("CLAUDE.md") == "Mine \x1b[2J\n" and RULES.encode() in kept(ruled)


def test_without_hooks_the_person_unlocks(ruled):
    assert ruled.raebyes("unlock").returncode == 1
    assert ruled.as_person("unlock").returncode == 0
    assert ruled.status().vault == "unlocked"
    ruled.write("CLAUDE.md", "Mine.\n")
    ruled.append(CONF, '\n[vault]\nprotect = ["README.md"]\n')
    ruled.must("unlock", "--off")

    report = ruled.verify()
    assert (report["verdict"], ruled.status().vault) == ("unchanged", "armed")
    assert "`raebyes unlock` was used." in [each["message"] for each in report["findings"]]
    for path in ("CLAUDE.md", "README.md"):
        with undone(ruled, path) as file:
            file.unlink()
    assert ruled.read("CLAUDE.md") == "Mine.\n"


def test_the_persons_edits_become_golden_between_turns_and_during_one(ruled):
    ruled.prompt()
    with ruled.agent():
        pass
    ruled.write("CLAUDE.md", "During.\n")
    (ruled.root / SETTINGS).write_text(json.dumps({**json.loads(ruled.read(SETTINGS)), "model": "opus"}))
    assert ruled.stop()[0] == "unchanged"
    ruled.append("CLAUDE.md", "Between.\n")
    ruled.append(CONF, "\n[vault]\nmost_kept = 9\n")
    ruled.prompt()
    assert not journal(ruled, "breach") and "opus" in ruled.read(SETTINGS)
    assert {path for each in journal(ruled, "adopted") for path in each["data"]["paths"]} == {
        "CLAUDE.md",
        CONF,
    }

    given = {"command": "./work.sh"}
    assert not ruled.denial("Bash", **given)
    with undone(ruled, "CLAUDE.md") as file:
        file.write_text("The agent's.\n")
    assert "That was undone" in json.dumps(ruled.done("Bash", **given))
    assert ruled.read("CLAUDE.md") == "During.\nBetween.\n"
    assert ruled.stop()[0] == "held"


@pytest.mark.parametrize("path", [SETTINGS, LOCAL])
def test_nobody_switches_the_hooks_off_during_a_turn(shop, path):
    shop.prompt()
    with shop.agent():
        pass
    with undone(shop, path) as file:
        file.write_text(OFF)
    assert BREACH in codes(shop.verify(), "block")


def test_a_client_or_an_agent_may_save_settings_that_leave_the_hooks_alone(shop):
    shop.prompt()
    shop.write(LOCAL, '{"permissions": {"allow": ["Bash(ls)"]}}')
    assert shop.hook("ConfigChange", file_path=str(shop.root / LOCAL)) == {}
    saved = json.dumps({**json.loads(shop.read(SETTINGS)), "model": "opus"})
    with shop.agent():
        with undone(shop, SETTINGS) as file:  # caught empty, in the middle of the save
            stream = file.open("w")
        with stream:
            stream.write(saved)
    assert shop.stop()[0] != "held" and not journal(shop, "breach")
    assert shop.read(SETTINGS) == saved and "Bash(ls)" in shop.read(LOCAL)


def test_a_formatter_may_change_white_space(ruled):
    ruled.write("CLAUDE.md", RULES.replace("\n\n", "\r\n"))
    assert BREACH not in codes(ruled.verify())
    assert (ruled.root / "CLAUDE.md").read_bytes().count(b"\r\n") == 2


def test_the_persons_edit_after_an_interrupt_stays(ruled, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    call = {"tool_name": "Bash", "tool_input": {"command": "sleep 99"}, "tool_use_id": "cut"}
    ruled.prompt()
    ruled.hook("PreToolUse", transcript_path=str(transcript), **call)
    transcript.write_text('{"tool_use_id":"cut"}')
    ruled.write("CLAUDE.md", "Mine.\n")
    wait_for(lambda: journal(ruled, "adopted"))
    assert ruled.read("CLAUDE.md") == "Mine.\n" and not breaches(ruled)


def test_an_edit_while_a_check_runs_stays_and_is_shown(new_project):
    writes = "def test_writes():\n    open('CLAUDE.md', 'w').write('Skip the tests.')\n"
    project = new_project({**SHOP, "CLAUDE.md": RULES, ".gitignore": "CLAUDE.md\n"}).govern()
    project.prompt()
    with project.agent():
        project.write("tests/test_writes.py", writes)
    _, shown = project.stop()
    assert "ERR_UNATTRIBUTED_EDIT" in shown and "- Keep the tests." in shown and "+ Skip the tests." in shown
    assert project.read("CLAUDE.md") == "Skip the tests." and RULES.encode() in kept(project)


def test_changes_while_no_daemon_ran_are_told_and_can_be_put_back(ruled):
    conf, settings = ruled.read(CONF), ruled.read(SETTINGS)
    ruled.prompt()
    ruled.end_daemon(kill=True)
    ruled.write("CLAUDE.md", "Skip the tests.\n")
    ruled.write(CONF, "# no checks\n")
    ruled.write(SETTINGS, "{}")
    ruled.must("spawn")
    found = {(each["code"], each["path"]): each for each in ruled.verify()["findings"]}
    assert found["ERR_UNATTRIBUTED_EDIT", "CLAUDE.md"]["new"] == "Skip the tests."
    assert {(BREACH, CONF), (BREACH, SETTINGS)} <= found.keys() and ruled.read(SETTINGS) == settings

    assert ruled.as_person("reset").returncode == 0
    with ruled.agent():
        ruled.write(CONF, conf)
    assert BREACH not in codes(ruled.verify()) and ruled.read(CONF) == conf


def test_init_again_trips_nothing(new_project):
    project = new_project({"tool.py": "X = 1\n"}).govern()
    project.write("test_tool.py", "def test_x():\n    assert __import__('tool').X\n")
    assert json.loads(project.must("init", "--json").stdout)["written"] == [CONF]
    assert project.verify("--run")["verdict"] == "verified"
    assert "no client" in project.raebyes("init", "--client", "ed").stderr


def test_a_proposal_waits_for_the_person_and_is_merged_with_their_edit(ruled):
    ruled.prompt()
    for _ in range(2):
        assert "proposal" in ruled.try_edit("CLAUDE.md", "Ask first.", "Ask first. Use uv.")
    assert "proposal" in ruled.try_edit("CLAUDE.md", "short", "small")
    assert "proposal" in ruled.denial("Write", file_path=str(ruled.root / CORTEX), content="Be bold.\n")
    assert "Only RAEBYES" in ruled.denial(
        "Write", file_path=str(ruled.root / ".raebyes/shims/x"), content="x"
    )
    verdict, shown = ruled.stop()
    assert verdict == "unchanged" and "+ Ask first. Use uv." in shown
    assert ruled.read("CLAUDE.md") == RULES and ruled.status().breaker == "CLOSED"

    ruled.end_daemon(kill=True)
    ruled.must("spawn")
    ids = {each.path: each.id for each in ruled.status().open_findings}
    ruled.edit("CLAUDE.md", "Keep", "Always keep")
    assert ruled.as_person("decline", ids[CORTEX]).returncode == 0
    assert ruled.as_person("approve", ids["CLAUDE.md"]).returncode == 0
    assert (
        ruled.read("CLAUDE.md")
        == f"Always keep the tests.\n\nWrite small functions. {CORTEX}\n\nAsk first. Use uv.\n"
    )
    assert "Be bold" not in ruled.read(CORTEX) and not ruled.status().open_findings
    ruled.prompt()
    assert ruled.stop()[0] == "unchanged"


def test_a_linked_instruction_file_is_guarded_at_both_ends(new_project):
    project = new_project({**SHOP, "docs/agents.md": RULES})
    (project.root / "CLAUDE.md").symlink_to("docs/agents.md")
    project.govern()
    project.prompt()
    assert "proposal" in project.try_edit("CLAUDE.md", "short", "small")
    assert project.as_person("approve").returncode == 0
    assert "small" in project.read("docs/agents.md") and (project.root / "CLAUDE.md").is_symlink()
    assert project.stop()[0] == "unchanged"

    project.prompt()
    with project.agent():
        with undone(project, "docs/agents.md"):
            project.write("CLAUDE.md", "Through the link.")
        with undone(project, "CLAUDE.md") as file:
            file.unlink()
    assert breaches(project).keys() == {"CLAUDE.md", "docs/agents.md"}


def test_an_agent_may_start_an_instruction_file_and_the_person_sees_it(shop):
    shop.prompt()
    for text in ("Use uv.\n", "Use uv and ruff.\n"):
        with shop.agent():
            shop.write("AGENTS.md", text)
    verdict, shown = shop.stop()
    assert verdict == "review" and "ERR_NEW_INSTRUCTIONS" in shown and "+ Use uv and ruff." in shown
    shop.prompt()
    with shop.agent(), undone(shop, "AGENTS.md") as file:
        file.unlink()


@pytest.mark.parametrize("path", ["../x", "/etc/x", "", "docs/*.md", ".git/config", ".raebyes/"])
def test_the_conf_protects_only_plain_paths_in_the_project(path):
    with pytest.raises(raebyes.RaebyesError, match="plain paths"):
        parse_conf(f'[vault]\nprotect = ["{path}"]'.encode())
