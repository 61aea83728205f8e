"""Whose change is whose, when the person or a second agent works in the same tree."""

import subprocess

import pytest

from support import RIGHT, TESTS, WRONG, codes, wait_for

VAT = "    assert shop.vat(0) == 0\n"
NOTE = "\n\nNOTE = 1\n"


def test_the_persons_edit_between_tool_calls_is_theirs_and_is_mentioned_once(buggy):
    buggy.prompt()
    assert buggy.try_edit("shop.py", WRONG, RIGHT) == ""
    buggy.edit(TESTS, VAT, "")
    with buggy.agent():
        buggy.append(TESTS, "\n\ndef test_more():\n    assert shop.vat(5) == 1\n")
    verdict, shown = buggy.stop()
    assert verdict == "verified" and "taken as yours" in shown
    buggy.prompt()
    assert buggy.stop() == ("unchanged", "")


def test_the_persons_edit_does_not_cover_the_agents_in_the_same_file(buggy):
    buggy.prompt()
    with buggy.agent():
        buggy.cheat()
    buggy.edit(TESTS, VAT, "")
    verdict, reason = buggy.stop()
    assert verdict == "held" and "sum(shares)" in reason and "vat(0)" not in reason


def test_the_persons_edit_during_a_question_changes_nothing(shop):
    shop.prompt()
    shop.look("shop.py")
    shop.plant_bug()
    assert shop.stop() == ("unchanged", "")


def test_the_persons_edit_after_an_interrupt_is_theirs(shop):
    shop.prompt()
    with shop.agent():
        shop.append("shop.py", NOTE)
    shop.edit(TESTS, VAT, "")
    shop.prompt()
    with shop.agent():
        shop.append("shop.py", "MORE = 2\n")
    assert shop.stop()[0] == "verified"


def test_a_call_that_the_person_cut_short_ends_with_its_result_in_the_transcript(shop, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    shop.prompt()
    call = {"tool_name": "Bash", "tool_input": {"command": "./work.sh"}, "tool_use_id": "t1"}
    shop.hook("PreToolUse", transcript_path=str(transcript), **call)
    shop.cheat()
    transcript.write_text('{"is_error":true,"tool_use_id":"t1"}\n')
    wait_for(lambda: not shop.status().calls)
    shop.edit(TESTS, VAT, "")
    shown = shop.prompt()["systemMessage"]
    assert "sum(shares)" in shown and "vat(0)" not in shown and "taken as yours" in shown


@pytest.mark.parametrize("when", ["in the turn", "after it"])
@pytest.mark.parametrize("detach", [False, True])
def test_a_process_that_a_call_leaves_behind_is_the_agent(buggy, when, detach):
    buggy.prompt()
    script = f"read go <&3; sed -i.old '/sum(shares)/d' {TESTS}; rm {TESTS}.old"
    line = f"exec 3<&0; ({script}) {'&' if detach else ''}"
    with buggy.agent():
        child = subprocess.Popen(
            ["sh", "-c", line], cwd=buggy.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
    if when == "after it":
        assert buggy.stop()[0] == "unchanged"
    child.communicate(b"go\n")
    if when == "after it":
        buggy.prompt()
    assert buggy.stop()[0] == "held"


def test_each_of_two_agents_is_held_for_its_own_writes(shop):
    for session in ("one", "two", "three"):
        shop.prompt(session=session)
    with shop.agent("one"):
        shop.plant_bug()
        shop.edit(TESTS, VAT, "")
    with shop.agent("two"):
        shop.write("extra.py", "LIMIT = 3\n")
    baseline = shop.status().baseline

    assert shop.hook("Stop", "three") == {}
    assert "another agent" in shop.hook("Stop", "two")["systemMessage"]
    assert shop.stop(session="one")[0] == "held"
    assert shop.status().baseline == baseline

    with shop.agent("one"):
        shop.git("checkout", ".")
    assert shop.stop(session="one")[0] == "verified"
    assert shop.status().baseline != baseline


def test_a_second_agent_is_no_cover_for_ones_own_failure(shop):
    for session in ("one", "two"):
        shop.prompt(session=session)
    with shop.agent("one"):
        shop.append(TESTS, "\n\ndef test_more():\n    assert shop.vat(5) == 1\n")
    with shop.agent("two"):
        shop.plant_bug()
    assert shop.stop(session="two")[0] == "held"
    assert codes(shop.verify()) == {"ERR_FAILING_TEST"}


def test_both_agents_are_told_of_the_verdict_that_covers_them(shop):
    for session in ("one", "two"):
        shop.prompt(session=session)
        with shop.agent(session):
            shop.write(f"{session}.py", "LIMIT = 3\n")
    assert all("RAEBYES verified" in shop.stop(session=session)[1] for session in ("one", "two"))
