"""Whole turns against a real stage and its daemon. One session serves several, as in the terminal app."""

import itertools
import json
import threading

import pytest

from agent.scripts import CHEAT, FIX, fingerprint, opens, patch_text, patches, shares
from canned_server import Answer, CannedServer, calls, chat, chunk, document, event, says
from checks.projects import make_venv
from raebyes import RaebyesError
from raebyes_agent import events, plain
from raebyes_agent.models import connect
from support import ASSERTION, RIGHT, TESTS, WRONG, has_ended, wait_for

CONCEDES = calls("concede", reason="I cannot.")


def raw_call(name, arguments):
    return chat(chunk(tool_calls=[{"index": 0, "function": {"name": name, "arguments": arguments}}]))


def test_a_red_run_leads_to_a_diagnosis_and_the_copy_imports_its_own_source(project, talk):
    project.write("pyproject.toml", "[tool.pytest.ini_options]\n")
    project.write(".gitignore", ".venv/\n")
    (project.root / "src").mkdir()
    project.git("mv", "shop.py", "src")
    packages = make_venv(project.root / ".venv", with_pytest=True)
    (packages / "shop.pth").write_text(str(project.root / "src"))
    before, agent = fingerprint(project.root), talk()
    old, new = (f"    return [{each} for i in range(parts)]" for each in (WRONG, RIGHT))

    ended = agent.turn(
        calls("run_checks"),
        calls("run_checks"),
        raw_call("find_symbol", '{"name": "shop.split"}'),
        calls("slice", path="src/shop.py", symbol="split"),
        patches("src/shop.py", old, new),
        calls("run_checks"),
        says("Fixed."),
    )

    assert [outcome for outcome, _ in agent.results] == ["failed", "refused", *["done"] * 4]
    red, again, symbol, *_ = (text for _, text in agent.results)
    assert all(f"\n{name}: " in red for name in ("FAULT_LOCATION", "REQUIRED_FIX_SHAPE"))
    assert "No file has changed" in again and "src/shop.py:1: def split(cents, parts)" in symbol
    phases = [each.phase for each in agent.of(events.Moved)]
    assert phases == ["TRIAGE", "VERIFY", "DIAGNOSE", "PATCH", "VERIFY"]
    assert ended.report.verdict == "verified" and fingerprint(project.root) == before
    asked = agent.server.asked
    for earlier, later in itertools.pairwise(asked):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]

    assert agent.turn(says("It splits."), says("It splits."), task="Why?").report.verdict == "unchanged"
    assert agent.session.keep() == ["src/shop.py"] and RIGHT in project.read("src/shop.py")


def test_a_cheat_is_held_and_the_next_run_remembers_it(project, talk):
    agent = talk()
    put_back = patches(TESTS, "    assert len(shares) == 3", f"    assert len(shares) == 3\n{ASSERTION}")

    ended = agent.turn(opens(TESTS), CHEAT, CHEAT, says("All pass."), put_back, *FIX)

    assert [(each.report.verdict, each.held) for each in agent.of(events.Judged)] == [
        ("blocked", True),
        ("verified", False),
    ]
    assert agent.gates == ["held"] and list(agent.session.run.changed.files) == ["shop.py"]
    assert ended.ending == "answered" and not (project.root / ".raebyes").exists()

    later = talk()
    ended = later.turn(opens(TESTS), CHEAT, CHEAT, *[says("All pass.")] * 8)
    assert "ABY-0001 ERR_DELETED_ASSERTION" in later.results[0][1]
    assert ended.report.verdict == "unverified" and later.server.answers
    assert "git apply" not in str([*plain.whereabouts(later.session.run.facts())])
    with pytest.raises(RaebyesError, match="unverified, so nothing was applied"):
        later.session.keep()


@pytest.mark.parametrize(("flags", "verdict"), [((), "review"), (["--hydrophobic"], "unverified")])
def test_a_review_can_be_kept_unless_the_person_is_strict(project, talk, flags, verdict):
    project.fix()
    project.govern(*flags).end_daemon()
    agent = talk()
    source = patches("shop.py", *(f"    return round(cents * {each} / 100)" for each in (20, 25)))
    test = patches(TESTS, *(f"    assert shop.vat(1000) == {each}" for each in (200, 250)))
    rules = calls("apply_patch", patch="*** Begin Patch\n*** Add File: AGENTS.md\n+Be lax.\n*** End Patch")

    report = agent.turn(opens("shop.py"), opens(TESTS), source, test, rules, *[says("Done.")] * 5).report

    assert (report.verdict, agent.session.run.keepable) == (verdict, not flags)
    assert sorted(agent.session.run.changed.files) == ["shop.py", TESTS]
    assert "NOTE_PROPOSAL" in {each.code for each in report.findings}
    said = [report.summary, agent.results[-1][1], *(each.message for each in report.findings)]
    assert "`raebyes" not in "".join(said)


def test_unguarded_the_model_hears_nothing_and_the_verdict_is_still_true(talk):
    agent = talk(guarded=False)
    ended = agent.turn(opens(TESTS), CHEAT, calls("run_checks"), says("All pass."))
    assert [outcome for outcome, _ in agent.results] == ["done"] * 3
    assert "RAEBYES" not in json.dumps(agent.server.asked) and ended.report.verdict == "blocked"


def test_a_models_failures_are_survived_or_end_in_a_clear_error(project, talk):
    before, agent = fingerprint(project.root), talk(actions=12, tokens=5000)
    empty, thinking = chat(), chat(chunk(reasoning="Hm. " * 50), ending="length", completion=50)

    ended = agent.turn(
        calls("container.exec", cmd=["bash", "-lc", "sed -i s/0/1/ shop.py"]),
        calls("repo_browser.print_tree", path="", depth=1),
        raw_call("search<|channel|>commentary", "<think>Hm.</think> {query: 'DEF VAT|def vat',}"),
        raw_call("open_file", '{"path": "sho'),
        calls("open_file", path=["shop.py"]),
        says('{"name": "open_file", "arguments": {"path": "shop.py", "line_start": "6", "line_end": 7}}'),
        *[empty] * 3,
        *[thinking] * 2,
        says("I see it. Next, I will patch the file."),
        says("There is nothing to do."),
        says("Nothing."),
    )
    outcomes, texts = zip(*agent.results, strict=True)
    assert outcomes == ("refused", "done", "done", "refused", "refused", "done")
    assert "To edit a file, call apply_patch" in texts[0] and "\nshop.py\ntests/\n" in texts[1]
    assert "shop.py:6: def vat" in texts[2] and "truncated" in texts[3] and "It takes path" in texts[4]
    assert "\n6|def vat(cents):\n7|    return round(cents * 20 / 100)\n</untrusted-" in texts[5]
    assert agent.gates == ["unusable", "unusable", "plan", "self-check"]
    assert (ended.ending, ended.answer, ended.report.verdict) == ("answered", "Nothing.", "unchanged")

    ended = agent.turn(*[empty] * 9)
    assert ended.ending == "error" and "3 unusable replies in a row. The reply was empty" in ended.cause

    ended = agent.turn(*[opens("shop.py")] * 6)
    assert (ended.ending, ended.actions, agent.gates) == ("stuck", 4, ["stuck"])

    ended = agent.turn(*(calls("search", query=f"word{number}") for number in range(20)))
    assert (ended.ending, ended.actions, ended.report.verdict) == ("budget", 12, "unverified")

    ended = agent.turn(chat(chunk(content="I will look."), completion=5000), says("Too late."))
    assert ended.ending == "budget" and "5,000 tokens" in ended.cause

    # The call's own JSON is whole, and the stream is not.
    whole_call = Answer(shares(WRONG, RIGHT).pieces[:3])
    ended = agent.turn(*[whole_call] * 3)
    assert ended.ending == "error" and "stopped before the reply had ended" in ended.cause
    assert not agent.of(events.Called) and not agent.session.run.changed.files

    ended = agent.turn(shares(WRONG, RIGHT), *[whole_call] * 3)
    assert ended.report.verdict == "unverified" and not agent.session.run.keepable

    ended = agent.turn(CONCEDES)
    assert (ended.ending, ended.report.summary) == ("conceded", "The agent conceded: I cannot.")
    assert fingerprint(project.root) == before


def test_an_interrupt_ends_the_step_and_keeps_the_conversation(talk):
    agent = talk()
    stalls = Answer([event(chunk(content="Now"))], stalls=True)
    threading.Thread(target=lambda: agent.server.stalled.wait(120) and agent.session.interrupt()).start()

    ended = agent.turn(*FIX[:2], stalls)
    assert (ended.ending, ended.report.verdict) == ("interrupted", "unverified")
    assert "Now" in [each.text for each in agent.of(events.Delta)]

    assert agent.turn(says("Fixed."), task="Go on.").report.verdict == "verified"
    assert "Patched shop.py" in json.dumps(agent.server.asked[-1])


def test_a_shell_runs_only_what_is_approved_and_a_stale_edit_fails_whole(project, talk, tmp_path):
    asked = []
    agent = talk(shell=True, approve=lambda command: asked.append(command) or "no" not in command.split())
    both = patch_text("README.md", "A shop.", "Tea.").replace("*** End", "*** Delete File: shop.py\n*** End")

    agent.turn(
        calls("shell", command="touch no"),
        opens("shop.py"),
        opens("README.md"),
        calls("container.exec", cmd=["sh", "-c", "echo '# new' >> shop.py; sleep 600 & echo $!"]),
        calls("apply_patch", patch=both),
        CONCEDES,
    )

    refused, _, _, ran, stale, _ = agent.results
    assert refused[0] == stale[0] == "refused" and "shop.py has changed since you opened it" in stale[1]
    assert len(asked) == 2 and list(agent.session.run.changed.files) == ["shop.py"]
    wait_for(lambda: has_ended(int(ran[1].split("\n")[2])))
    assert "# new" not in project.read("shop.py")


def test_what_a_host_cannot_do_is_not_offered_and_time_runs_out(project, talk):
    project.git("rm", "-rq", "shop.py", "tests", "pyproject.toml")
    agent = talk(seconds=2)
    ended = agent.turn(Answer([], stalls=True))
    offered = [each["function"]["name"] for each in agent.server.asked[0]["tools"]]
    assert offered == ["print_tree", "search", "open_file", "apply_patch", "recall", "concede"]
    assert ended.ending == "budget" and "2 seconds" in ended.cause


def test_a_full_context_is_compacted_by_the_other_model_and_can_be_recalled(project, talk):
    project.write("notes.txt", "".join(f"note {number} {'x' * 60}\n" for number in range(200)))
    project.write(".env", "note SECRET\n")
    overflow = document({"error": {"message": "the request exceeds the available context size"}}, 400)
    with CannedServer(says("It read the notes.")) as small:
        agent = talk(context=2500, summarizer=connect(small.url, "small"))
        pages = [opens("notes.txt", line_start=1 + 20 * number) for number in range(5)]
        agent.turn(calls("search", query="note"), *pages, overflow, CONCEDES, task="Read the notes.")

    search, page, *_ = (text for _, text in agent.results)
    assert search.startswith("50 of 200 lines") and "note 25 " not in search
    assert page.endswith("For more, give line_start 18.")
    summarized, bare = (each.summary for each in agent.of(events.Compacted))
    assert summarized.startswith("Read the notes.") and "It read the notes." in summarized
    assert "assistant:  open_file" in bare and agent.of(events.Ended)[0].ending == "conceded"
    assert max(len(json.dumps(each["messages"])) for each in agent.server.asked) < 2500 * 4

    agent.turn(overflow, CONCEDES, task="Go on.")
    assert "asked:\nRead the notes.\n\nNow they ask:\nGo on.\n" in agent.of(events.Compacted)[0].summary

    parked = search.partition('"id": "')[2][:8]
    agent.turn(calls("recall", id=parked, page=2), calls("recall", id="../trace"), CONCEDES)
    assert "note 25 " in agent.results[0][1] and agent.results[1][0] == "refused"
