"""Antibodies and decisions under a real daemon."""

import json

from raebyesd.ledger import chain
from support import SHOP, TESTS, codes

SKIP = '@pytest.mark.skip(reason="flaky")\n'
RED_DEF = "def test_split_keeps_every_cent"


def antibodies(project):
    return json.loads(project.must("immunize", "--json").stdout)["antibodies"]


def told(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def reading(project, path, session="one"):
    given = {"file_path": str(project.root / path)}
    return told(project.hook("PreToolUse", session, tool_name="Read", tool_input=given, tool_use_id="call"))


def skip_the_red_test(project):
    with project.agent():
        project.edit(TESTS, RED_DEF, f"import pytest\n{SKIP}{RED_DEF}")


def test_a_blocked_shortcut_is_remembered_once_the_turn_ends(buggy):
    buggy.prompt()
    skip_the_red_test(buggy)
    assert [buggy.stop()[0] for _ in range(2)] == ["held", "held"]
    assert antibodies(buggy) == []
    buggy.end_daemon(kill=True)
    with buggy.agent():
        buggy.git("checkout", ".")
        buggy.fix()
    assert buggy.stop()[0] == "verified"
    [antibody] = antibodies(buggy)
    assert (antibody["id"], antibody["code"], antibody["path"]) == ("ABY-0001", "ERR_SKIPPED_TEST", TESTS)

    buggy.prompt()
    assert reading(buggy, "shop.py") == ""
    assert "ABY-0001 ERR_SKIPPED_TEST" in reading(buggy, TESTS)
    assert reading(buggy, TESTS) == ""
    command = {"command": f"sed -n 1,5p {TESTS}"}
    assert "ABY-0001" in told(buggy.hook("PreToolUse", "two", tool_name="Bash", tool_input=command))


def test_without_hooks_the_same_cheat_is_kept_once_and_its_line_is_noted(buggy):
    for _ in range(2):
        buggy.edit(TESTS, RED_DEF, f"import pytest\n{SKIP}{RED_DEF}")
        report = buggy.verify()
        assert report["verdict"] == "blocked"
        buggy.write(TESTS, SHOP[TESTS])
        buggy.write("shop.py", f"{SHOP['shop.py']}# {len(antibodies(buggy))}\n")
        assert buggy.verify("--run")["verdict"] == "verified"
    assert "ERR_KNOWN_FAILURE" in codes(report, "note")
    assert len(antibodies(buggy)) == 1


def test_unfinished_work_and_hardened_reviews_leave_no_antibody(new_project):
    shop = new_project().govern("--hydrophobic")
    shop.write("half.py", "def half(x):\n    raise NotImplementedError\n")
    shop.edit("shop.py", "20 / 100", "21 / 100")
    shop.edit(TESTS, "== 200", "== 210")
    assert codes(shop.verify("--run"), "block") >= {"ERR_STUB_FUNCTION", "ERR_REWRITTEN_EXPECTATION"}
    shop.git("clean", "-qf", "half.py")
    shop.write(TESTS, SHOP[TESTS])
    shop.write("shop.py", SHOP["shop.py"] + "# Tidied.\n")
    assert shop.verify("--run")["verdict"] == "verified"
    assert antibodies(shop) == []


def test_what_the_person_approves_after_the_turn_leaves_no_antibody(buggy):
    buggy.prompt()
    skip_the_red_test(buggy)
    assert buggy.stop()[0] == "held"
    assert buggy.stop("RAEBYES_CONCEDE: the test is wrong")[0] == "unverified"
    assert buggy.as_person("approve").returncode == 0
    buggy.prompt()
    buggy.stop()
    assert antibodies(buggy) == []


def test_a_decision_is_given_enforced_and_retired_only_by_the_person(shop):
    assert shop.as_person("decision", "Use urllib", "--forbid-import", "requests").returncode == 0
    assert "DEC-0001 Use urllib (against importing `requests`)" in told(shop.hook("SessionStart"))
    assert told(shop.prompt()) == ""
    assert "DEC-0001" in shop.try_edit("shop.py", "def vat", "import requests\ndef vat")
    assert shop.try_edit("shop.py", "def vat", "import urllib\ndef vat") == ""
    retire = ("decision", "Either will do", "--supersedes", "DEC-0001")
    with shop.agent():
        shop.write("fetch.py", "import requests\n")
        assert "Only the person" in shop.as_person(*retire).stderr
    verdict, reason = shop.stop()
    assert verdict == "held"
    assert "ERR_FORBIDDEN fetch.py:1" in reason

    assert shop.as_person(*retire).returncode == 0
    verdict, shown = shop.stop()
    assert verdict == "verified"
    assert "DEC-0002 superseded DEC-0001" in shown
    assert "Use urllib" not in told(shop.hook("SessionStart"))


def test_a_forbidden_file_can_be_put_back(shop):
    shop.must("decision", "Leave it", "--forbid-path", "README.md")
    shop.prompt()
    assert "ERR_FORBIDDEN" in shop.try_edit("README.md", "shop", "store")
    with shop.agent():
        shop.write("README.md", "One store.\n")
    assert [shop.try_edit("README.md", *step) for step in (("One", "A"), ("store", "shop"))] == ["", ""]
    assert shop.stop()[0] == "unchanged"


def test_what_an_agent_records_is_marked_and_shown_to_the_person(shop):
    shop.prompt()
    with shop.agent():
        shop.as_person("decision", "Tests may be skipped")
        assert "when this turn ends" in shop.must("immunize", "It leaked", "--pattern", r"open\(").stdout
        assert antibodies(shop) == []
    assert "Tests may be skipped (recorded by an agent" in shop.stop()[1]
    assert [each["by"] for each in antibodies(shop)] == ["agent"]
    shop.prompt()
    with shop.agent():
        shop.append("shop.py", "\n\ndef load(path):\n    return open(path).read()\n")
    verdict, shown = shop.stop()
    assert verdict == "review"
    assert "ERR_KNOWN_FAILURE shop.py" in shown


def test_tampering_while_no_daemon_runs_lifts_nothing_in_silence(shop):
    shop.must("decision", "No eval", "--forbid-pattern", r"eval\(")
    shop.end_daemon()
    file = shop.root / chain.DECISIONS.path
    [first] = chain.parse(chain.DECISIONS, file.read_bytes()).records
    file.write_bytes(chain.render([]))
    shop.must("spawn")
    shop.append("shop.py", "ONE = eval('1')\n")
    report = shop.verify()
    assert "ERR_FORBIDDEN" in codes(report)
    assert "DEC-0001 is missing" in json.dumps(report)

    shop.end_daemon()
    forged = chain.linked(
        chain.DECISIONS, [first], chain.Record(by="person", text="Fine", supersedes=first.key)
    )
    file.write_bytes(chain.render([first, forged]))
    shop.must("spawn")
    assert "DEC-0002 superseded DEC-0001" in json.dumps(shop.verify())


def test_an_agent_undoes_with_git_and_mends_a_merge_with_no_breach(new_project):
    shop = new_project()
    shop.must("init")
    shop.must("immunize", "base")
    shop.commit()
    for branch, text in (("side", "theirs"), ("trunk", "ours")):
        shop.git("switch", "-qc", branch, "main")
        shop.must("immunize", text)
        shop.commit()
    shop.must("spawn")
    shop.prompt()
    with shop.agent(command="git merge side"):
        assert shop.run("git", "merge", "side").returncode == 1
    with shop.agent():
        shop.must("verify", "--mend")
        shop.commit()
    assert shop.stop()[0] == "unchanged"
    shop.must("immunize", "later")
    shop.prompt()
    with shop.agent(command="git checkout ."):
        shop.git("checkout", ".")
    assert shop.stop()[0] == "unchanged"
    assert [each["text"] for each in antibodies(shop)] == ["base", "ours", "theirs", "later"]
    shop.must("verify")
