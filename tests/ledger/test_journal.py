"""The journal's file, and `log` and `replay`."""

import json
import sqlite3

import pytest

from raebyes import RaebyesError
from raebyesd.ledger import journal
from support import SHOP, TESTS


def test_a_flood_of_calls_is_bounded_and_flushes_no_breach(tmp_path):
    book = journal.Journal(tmp_path, lambda: 1, most_bytes=200_000)
    book.record("breach", "caf\udce9")
    for number in range(3000):
        book.record("tool", f"{number:500}")
    first, *calls = journal.read(tmp_path)
    assert (first.number, first.summary) == (1, "caf\udce9")
    assert calls[-1].number == 3001
    assert 100 < len(calls) < 400


@pytest.mark.parametrize("opener", [journal.read, lambda folder: journal.Journal(folder, lambda: 1)])
def test_a_newer_or_damaged_journal_is_refused_and_left(tmp_path, opener):
    file = tmp_path / journal.FILE
    sqlite3.connect(file).execute("PRAGMA user_version = 2").connection.close()
    for content, cause in ((file.read_bytes(), "newer RAEBYES"), (b"junk" * 100, "damaged")):
        file.write_bytes(content)
        with pytest.raises(RaebyesError, match=cause):
            opener(tmp_path)
        assert file.read_bytes() == content


def test_an_empty_history_says_so(new_project):
    project = new_project()
    assert "No turn" in project.must("log").stdout
    assert project.raebyes("replay").returncode == 1


def test_turns_and_a_breach_are_retold_with_no_daemon(buggy):
    buggy.prompt()
    with buggy.agent(command="./cheat.sh \x1b[2J"):
        buggy.cheat()
    buggy.stop()
    with buggy.agent():
        buggy.write(TESTS, SHOP[TESTS])
        buggy.fix()
    buggy.stop()
    buggy.prompt()
    with buggy.agent(command="rm .raebyes/raebyes.conf"):
        (buggy.root / ".raebyes/raebyes.conf").unlink()
    buggy.end_daemon(kill=True)

    first, second = json.loads(buggy.must("log", "--json").stdout)["turns"]
    assert (first["outcome"], second["outcome"]) == ("verified", "open")
    log = buggy.must("log").stdout
    assert "1 held stop" in log
    assert "ERR_DELETED_ASSERTION" in log
    assert "cheat.sh" not in log
    assert "Turn 1" not in buggy.must("log", "--kind", "breach").stdout

    told = buggy.must("replay", "1").stdout
    steps = ["./cheat.sh \\x1b[2J", f"wrote {TESTS}", "The stop was held", "- assert sum(shares)", "ABY-0001"]
    assert sorted(steps, key=told.index) == steps
    breach = buggy.must("replay", "breach").stdout
    assert "rm .raebyes/raebyes.conf" in breach
    [marked] = [line.split()[1:4] for line in breach.splitlines() if line.startswith(">")]
    assert marked[2] == "breach"
    assert buggy.must("replay", marked[0]).stdout == breach
    for target in ("99", "E999", "nonsense"):
        assert target in buggy.raebyes("replay", target).stderr
