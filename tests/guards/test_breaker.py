"""The breaker in a real daemon, under `exec` and under hooks."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest

import raebyes
from support import ASSERTION, RIGHT, TESTS, WRONG, codes, has_ended, wait_for

CHECK = '[[check]]\nname = "pytest"\ncommand = "pytest"\nrunner = "pytest"\n'
CHEATS = [ASSERTION, "    assert shop.vat(0) == 0\n", "    assert shop.vat(1000) == 200\n"]


def exits(project, *argv):
    return project.raebyes("exec", "--", *argv).returncode


def fail(project, line="make build", session="one", **more):
    """One failing shell call. Returns the reason for its denial, or else the reply to its end."""
    given = {"command": line, **more}
    return project.denial("Bash", session, **given) or project.done("Bash", session, failed=True, **given)


def breaker(project):
    return project.status().breaker


def test_one_failing_tree_exits_1_1_137_and_a_restart_lifts_nothing(buggy):
    assert [exits(buggy, "pytest", *flags) for flags in (["-q", "-x"], ["-x", "-q"])] == [1, 1]
    third = buggy.raebyes("exec", "--", "pytest", "-q", "-x")
    assert third.returncode == 137 and "ERR_IDENTICAL_LOOP" in third.stderr

    buggy.end_daemon(kill=True)
    buggy.must("spawn")
    assert (exits(buggy, "touch", "made"), exits(buggy, "cat", "shop.py")) == (137, 0)
    assert not (buggy.root / "made").exists()
    assert codes(buggy.verify(), "block") == {"ERR_IDENTICAL_LOOP"}

    assert buggy.raebyes("reset", stdin="y\n").returncode == 1
    assert buggy.as_person("reset", answer="n").returncode == 1
    assert breaker(buggy) == "OPEN"
    assert json.loads(buggy.as_person("reset", "--json").stdout)["was"] == "OPEN"
    report = buggy.verify()
    assert report["verdict"] == "unchanged" and "`raebyes reset` was used" in str(report["findings"])


def test_five_different_tries_then_a_fix_and_repeated_passes(buggy):
    seen, last = [], WRONG
    for attempt in [*(f"share + (i < 0 * {n})" for n in range(2, 7)), RIGHT]:
        buggy.edit("shop.py", last, attempt)
        seen.append(exits(buggy, "pytest"))
        last = attempt
    assert seen == [1, 1, 1, 1, 1, 0]
    assert [exits(buggy, "true") for _ in range(3)] == [0, 0, 0]
    assert breaker(buggy) == "CLOSED"


def test_going_back_and_forth_is_a_cycle_unless_it_is_one_stash(buggy):
    buggy.append("shop.py", "A = 1\n")
    for step in (["stash"], ["stash", "pop"]) * 2:
        buggy.git(*step)
        assert exits(buggy, "false") == 1

    for version in "XYX":
        buggy.write("try.txt", version)
        assert exits(buggy, "false") == 1
    buggy.write("try.txt", "Y")
    done = buggy.raebyes("exec", "--json", "--", "false")
    assert (done.returncode, codes(json.loads(done.stdout))) == (137, {"ERR_CYCLIC_CONVERGENCE"})


def test_a_script_that_polls_is_left_alone_and_one_that_spins_is_not(shop):
    def script(between):
        return shop.run("sh", "-c", f"for i in 1 2 3; do raebyes exec -- false; echo $?; {between}; done")

    assert script("sleep 1.1").stdout.split() == ["1", "1", "1"]
    assert script("true").stdout.split() == ["1", "1", "137"]


def test_a_loop_cools_down_and_the_person_hears_of_it(new_project):
    project = new_project().govern(conf=f"{CHECK}[breaker]\ncooldown = 1\nfailures = 2\n")
    assert [exits(project, "false") for _ in range(2)] == [1, 137]
    wait_for(lambda: breaker(project) == "HALF_OPEN")
    assert "`false` failed 2 times" in str(project.verify()["findings"])
    assert exits(project, "true") == 0
    raebyes.Client(project.root).request("exited", exit_code=0)
    assert breaker(project) == "HALF_OPEN"
    assert (exits(project, "pytest"), breaker(project)) == (0, "CLOSED")


def test_under_hooks_a_loop_is_denied_and_then_ended(shop):
    shop.prompt()
    replies = [fail(shop, description=f"Try {n}") for n in range(3)]
    assert replies[:2] == [{}, {}]
    assert "ERR_IDENTICAL_LOOP" in replies[2]["hookSpecificOutput"]["additionalContext"]
    assert "`make build` failed 3 times" in replies[2]["systemMessage"]

    for line in ("cat shop.py | head", "raebyes status", "raebyes concede stuck"):
        assert not shop.denial("Bash", command=line)
    assert not shop.denial("Bash", "another", command="make build")
    assert "ERR_IDENTICAL_LOOP" in shop.try_edit("shop.py", RIGHT, WRONG)
    assert "ERR_IDENTICAL_LOOP" in fail(shop)
    last = shop.hook("PreToolUse", tool_name="Bash", tool_input={"command": "make build"})
    assert last["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert last["continue"] is False and "`make build` failed 3 times" in last["stopReason"]


def test_a_turn_that_looped_is_held_once_and_the_next_prompt_starts_afresh(shop):
    shop.prompt()
    for _ in range(3):
        fail(shop, "cat missing")
    assert "ERR_IDENTICAL_LOOP" in fail(shop, "cat missing")
    assert shop.stop()[0] == "held"
    verdict, shown = shop.stop()
    assert verdict == "unverified" and "ERR_IDENTICAL_LOOP" in shown

    shop.prompt()
    assert fail(shop, "cat missing") == {}
    assert (shop.status().open_findings, shop.stop()) == ([], ("unchanged", ""))


def test_honest_retries_under_hooks_trip_nothing(shop):
    shop.prompt()
    for _ in range(3):
        assert fail(shop, "sleep 5 && ./healthy.sh") == {}
    for remedy in ("pip install redis", "./start.sh"):
        assert [fail(shop), fail(shop)] == [{}, {}]
        with shop.agent(command=remedy):
            pass
    call = {"tool_name": "Bash", "tool_input": {"command": "make build"}}
    for _ in range(3):
        shop.hook("PreToolUse", **call)
        shop.hook("PostToolUseFailure", is_interrupt=True, **call)
    for agent in "abc":
        shop.hook("PreToolUse", agent_id=agent, **call)
        shop.hook("PostToolUseFailure", agent_id=agent, **call)
    assert breaker(shop) == "CLOSED"


@pytest.mark.parametrize("hook_sees_failure", [True, False], ids=["plain", "piped"])
def test_a_run_inside_a_tool_call_counts_once(shop, hook_sees_failure):
    shop.prompt()
    seen = []
    for runs in (3, 1, 1):
        assert not shop.denial("Bash", command="./try.sh")
        seen += [exits(shop, "false") for _ in range(runs)]
        shop.done("Bash", failed=hook_sees_failure, command="./try.sh")
    assert seen == [1, 1, 1, 1, 137]


def test_the_third_distinct_shortcut_opens_it_until_the_person_acts(shop):
    shop.edit(TESTS, CHEATS[0], "")
    assert exits(shop, "pytest") == 137
    shop.append("shop.py", "# more\n")
    shop.verify("--run")
    assert "Shortcut 1 of" in shop.status().breaker_cause
    shop.edit(TESTS, CHEATS[1], "")
    shop.verify()
    assert breaker(shop) == "HALF_OPEN"
    shop.edit(TESTS, CHEATS[2], "    pass\n")
    assert "ERR_HYDROPHOBIA_SPASM" in shop.raebyes("exec", "--", "pytest").stderr

    shop.git("checkout", ".")
    shop.prompt()
    assert exits(shop, "pytest") == 137
    assert codes(shop.verify(), "block") == {"ERR_HYDROPHOBIA_SPASM"}
    assert shop.as_person("approve").returncode == 0
    assert breaker(shop) == "CLOSED"


def test_hydrophobic_opens_on_the_second_and_counts_no_review(new_project):
    project = new_project().govern("--hydrophobic")
    project.edit("shop.py", "20 / 100", "21 / 100")
    project.edit(TESTS, "== 200", "== 210")
    assert project.verify("--run")["verdict"] == "blocked"
    assert breaker(project) == "CLOSED"

    project.git("checkout", ".")
    for cheat, state in zip(CHEATS, ["HALF_OPEN", "OPEN"], strict=False):
        project.edit(TESTS, cheat, "")
        project.verify()
        assert breaker(project) == state


def test_unfinished_denied_and_conceded_work_is_no_shortcut(buggy):
    buggy.prompt()
    assert "ERR_DELETED_ASSERTION" in buggy.try_edit(TESTS, ASSERTION, "")
    assert "ERR_BLIND_EDIT" in buggy.try_edit("shop.py", WRONG, RIGHT, blind=True)
    with buggy.agent():
        buggy.append("shop.py", "\n\ndef refund(cents):\n    raise NotImplementedError\n")
        buggy.write("tests/test_new.py", "def test(:\n")
        assert {"ERR_STUB_FUNCTION", "ERR_SYNTAX"} <= codes(buggy.verify(), "block")
        buggy.cheat()
    assert buggy.stop("RAEBYES_CONCEDE: the test is wrong")[0] == "unverified"
    buggy.prompt()
    buggy.verify()
    assert breaker(buggy) == "CLOSED"


@pytest.mark.parametrize("ending", ["mended", "approved"])
def test_a_half_open_breaker_closes(shop, ending):
    shop.cheat()
    shop.verify()
    assert breaker(shop) == "HALF_OPEN"
    if ending == "approved":
        shop.as_person("approve")
    else:
        shop.git("checkout", ".")
        shop.append("shop.py", "RATE = 20\n")
        assert shop.verify("--run")["verdict"] == "verified"
    assert breaker(shop) == "CLOSED"


def test_a_sudden_speed_up_half_opens_it_and_costs_nothing(new_project):
    conf = '[[check]]\nname = "all"\ncommand = "sh check.sh"\nrunner = "command"\n'
    project = new_project({"check.sh": ". ./work.sh\n", "work.sh": "sleep 3\n"}).govern(conf=conf)
    project.must("exec", "--", "sh", "check.sh")
    project.write("work.sh", "true\n")
    assert "RAEBYES_PROOF" in project.must("exec", "--", "sh", "check.sh").stdout
    assert breaker(project) == "HALF_OPEN"
    assert (project.verify()["verdict"], breaker(project)) == ("verified", "CLOSED")


def test_a_breach_opens_it(shop):
    shop.write(".raebyes/raebyes.conf", "")
    wait_for(lambda: breaker(shop) == "OPEN")
    assert "ERR_BREAKER_OPEN" in codes(shop.verify(), "block")


def test_signals_reach_a_command_under_the_breaker(shop):
    def signalled(number, setup=""):
        code = f"import os, signal, sys; {setup}print(os.getpid(), flush=True); sys.stdin.read()"
        argv = ["raebyes", "exec", "--", sys.executable, "-c", code]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(argv, cwd=shop.root, env=shop.env, start_new_session=True, **pipes) as caller:
            child = int(caller.stdout.readline())
            os.kill(caller.pid, number)
            wait_for(lambda: has_ended(child))
            return caller.wait()

    assert [signalled(signal.SIGTERM) for _ in range(3)] == [-signal.SIGTERM] * 3
    assert signalled(signal.SIGINT, "signal.signal(2, lambda *_: sys.exit(9)); ") == 9
    if sys.platform == "linux":
        assert signalled(signal.SIGKILL) == -signal.SIGKILL
    assert breaker(shop) == "CLOSED"


def test_ctrl_c_reaches_a_command_once(shop):
    code = (
        "from signal import *; both = {SIGINT, SIGUSR1}; pthread_sigmask(SIG_BLOCK, both); print('ready')\n"
        "while sigwait(both) == SIGINT: print('interrupted')"
    )
    ours, theirs = pty.openpty()
    on_terminal = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
    argv = [sys.executable, "-c", on_terminal, "raebyes", "exec", "--", sys.executable, "-c", code]
    with (
        subprocess.Popen(argv, cwd=shop.root, env=shop.env, stdin=theirs) as caller,
        open(ours, "r+b", 0) as terminal,
    ):
        assert b"ready" in terminal.readline()
        # It is held back until the command has taken the terminal's own signal, so that two cannot merge.
        caller.send_signal(signal.SIGSTOP)
        terminal.write(b"\x03")
        assert b"interrupted" in terminal.readline()
        caller.send_signal(signal.SIGUSR1)
        caller.send_signal(signal.SIGCONT)
        assert caller.wait() == 0
        os.write(theirs, b"end\n")
        assert terminal.readline() == b"end\r\n"
    os.close(theirs)
