import json
import re
import tomllib
from pathlib import Path

import msgspec
import pytest
import typer.main

from raebyesctl import cli, overview
from raebyesd.checks.model import Check
from raebyesd.conf import Conf, parse_conf
from support import TESTS, codes, imported

EXAMPLE = Path(__file__).parents[2] / ".raebyes.example/raebyes.conf"


def keys(struct):
    return {field.encode_name for field in msgspec.structs.fields(struct)}


def test_the_example_conf_is_valid_has_every_key_and_shows_the_defaults():
    data = tomllib.loads(EXAMPLE.read_text())
    assert (data.keys(), set().union(*data["check"])) == (keys(Conf), keys(Check))
    lists = {"checks": (), "exceptions": (), "mcp_tools": ()}
    assert msgspec.structs.replace(parse_conf(EXAMPLE.read_bytes()), **lists) == Conf()


def test_a_conf_reads_the_same_with_a_bom_and_crlf():
    clean = EXAMPLE.read_bytes()
    assert parse_conf(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")) == parse_conf(clean)


@pytest.mark.parametrize(
    ("conf", "cause"),
    [
        (b"[[check]", "line 1"),
        (b"stop_wiat = 3", "stop_wiat"),
        (b'[confinement]\nnetwork = "off"', "one of: open, closed."),
        (b'[[check]]\nname = "t"\ncommand = "a"\nrunner = "nose"', "one of: pytest, unittest"),
        (b"version = 2", "version is 2"),
        (b"# caf\xe9", "not UTF-8"),
        (b'[[check]]\nname = "t"\ncommand = "a \'"\nrunner = "pytest"', "unreadable command"),
    ],
)
def test_a_bad_conf_exits_1_with_its_cause_and_is_left_alone(new_project, conf, cause):
    project = new_project({".raebyes/raebyes.conf": conf})
    for command in ("init", "spawn"):
        done = project.raebyes(command)
        assert done.returncode == 1 and cause in done.stderr
    assert (project.root / ".raebyes/raebyes.conf").read_bytes() == conf


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "fly",
        "status --loud",
        "exec",
        "hook",
        "concede",
        "scan --base nowhere",
        "init --client ed",
        "spawn",
    ],
)
def test_a_usage_error_exits_1(new_project, arguments):
    done = new_project().raebyes(*arguments.split())
    assert done.returncode == 1
    assert done.stderr + done.stdout and "Traceback" not in done.stderr


def test_verify_turn_exits_by_its_verdict_and_prints_only_json(buggy):
    verdicts = [buggy.verify_by_command()]
    buggy.fix()
    verdicts += [buggy.verify_by_command(), buggy.verify_by_command("--run")]
    buggy.edit("shop.py", "* 20", "* 19")
    buggy.edit(TESTS, "== 200", "== 190")
    verdicts.append(buggy.verify_by_command("--run"))
    assert [each["verdict"] for each in verdicts] == ["unchanged", "blocked", "verified", "review"]
    assert "--loud" in json.loads(buggy.raebyes("status", "--loud", "--json").stdout)["error"]


def test_init_keeps_what_is_there_and_can_be_repeated(new_project):
    project = new_project()
    project.write(".claude/settings.json", '{"model": "opus"}')
    assert json.loads(project.must("init", "--json").stdout)["checks"]
    settings = json.loads(project.read(".claude/settings.json"))
    assert settings["model"] == "opus" and "Stop" in settings["hooks"]
    assert json.loads(project.raebyes("init", "--json", cwd="tests").stdout)["written"] == []


def test_init_writes_nothing_beside_settings_that_it_cannot_read(new_project):
    project = new_project()
    project.write(".claude/settings.json", "{oops")
    assert project.raebyes("init").returncode == 1
    assert project.read(".claude/settings.json") == "{oops" and not (project.root / ".raebyes").exists()


def test_init_says_how_to_add_a_check_and_finds_one_later(new_project):
    project = new_project({"tool.py": "X = 1\n"})
    advice = project.must("init").stderr
    assert parse_conf(advice[advice.index("[[check]]") :].encode()).checks
    project.write("test_tool.py", "def test_x():\n    assert __import__('tool').X\n")
    assert "pytest" in project.must("init").stdout


def test_exec_runs_other_commands_as_they_are_with_or_without_a_daemon(shop):
    for _ in range(2):
        done = shop.raebyes("exec", "--", "sh", "-c", "cat; exit 7", stdin="hello")
        assert (done.returncode, done.stdout) == (7, "hello")
        assert shop.raebyes("exec", "--", "no-such-program").returncode == 127
        shop.end_daemon()
    done = shop.must("exec", "--", "pytest")
    assert "3 passed" in done.stdout and "RAEBYES_PROOF" not in done.stdout


def test_the_persons_commands_need_a_terminal_and_a_yes(buggy):
    buggy.cheat()
    for command in ("approve", "wip"):
        assert buggy.raebyes(command, stdin="y\n").returncode == 1
        assert buggy.as_person(command, answer="n").returncode == 1
    assert buggy.verify()["verdict"] == "blocked" and not buggy.status().wip


def test_the_persons_commands_wake_a_daemon_that_has_ended(buggy):
    buggy.must("spawn", "--hydrophobic")
    buggy.end_daemon()
    assert "The next hook starts it" in buggy.raebyes("status").stderr
    assert buggy.as_person("wip").returncode == 0
    assert (buggy.status().wip, buggy.status().hydrophobic) == (True, True)


def test_before_init_they_say_so_and_ask_nothing(new_project):
    done = new_project().as_person("wip")
    assert (done.returncode, "raebyes init" in done.stderr, "?" in done.stderr) == (1, True, False)


def commands(group):
    for name, command in group.commands.items():
        yield name, command
        if hasattr(command, "commands"):
            yield from commands(command)


def test_the_help_lists_each_command_once_and_in_one_line(new_project):
    listed = re.findall(r"(?m)^  ([a-z-]+) .*\.$", new_project().must("--help").stdout)
    assert [each for each in listed if each[0] != "-"] == [*sum(overview.SECTIONS.values(), ())]
    assert sorted(sum(overview.SECTIONS.values(), ())) == sorted(typer.main.get_command(cli.app).commands)


def test_every_option_has_help_and_is_in_the_docs():
    docs = "".join(page.read_text() for page in (EXAMPLE.parents[1] / "docs").glob("*.md"))
    for name, command in commands(typer.main.get_command(cli.app)):
        for each in (each for each in command.params if not each.hidden):
            assert each.help, (name, each.name)
            flags = [flag for flag in each.opts if flag.startswith("-")]
            assert not flags or any(re.search(rf"{flag}(?![\w-])", docs) for flag in flags), (name, flags)


def test_an_approval_is_bound_to_what_it_approved(shop):
    shop.edit(TESTS, "== 200", "> 100")
    (finding,) = shop.verify("--run")["findings"]
    assert shop.as_person("approve", finding["id"]).returncode == 0
    shop.edit(TESTS, "> 100", "> 0")
    assert shop.verify("--run")["verdict"] == "blocked"


def test_without_hooks_a_concession_lasts_until_the_next_edit(buggy):
    buggy.cheat()
    buggy.must("concede", "I cannot.")
    report = buggy.verify()
    assert report["verdict"] == "unverified" and "ERR_DELETED_ASSERTION" in codes(report)
    buggy.fix()
    assert buggy.verify()["verdict"] == "blocked"


def test_a_file_name_that_is_no_text_breaks_nothing(shop):
    name = "tests/test_caf\udce9\x1b[2J.py"
    shop.write(name, "def (")
    done = shop.raebyes("verify-turn")
    assert done.returncode == 2 and "\x1b" not in done.stderr
    assert name in [finding["path"] for finding in shop.verify()["findings"]]


def test_the_everyday_commands_need_no_typer_and_print_as_its_forms_do(buggy):
    buggy.fix()
    for usual in (["status"], ["spawn", "--json"], ["verify-turn"], ["verify-turn", "--json"]):
        # With `--`, only Typer takes the line.
        lean, full = buggy.raebyes(*usual), buggy.raebyes(*usual, "--")
        assert (lean.returncode, lean.stdout, lean.stderr) == (full.returncode, full.stdout, full.stderr)
    buggy.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for usual in (["status"], ["spawn"], ["verify-turn"], ["exec", "--", "true"]):
        assert imported(buggy.raebyes(*usual)) & {"raebyes.wire", "typer", "rich"} == {"raebyes.wire"}
