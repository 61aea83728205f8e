import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import psutil
import pytest

from raebyes import RaebyesError
from raebyesd.judge.batch import results
from raebyesd.judge.batch.plan import Dealer, Ticket
from raebyesd.judge.batch.rows import Reader
from raebyesd.judge.case import Case
from support import ASSERTION, RED, RIGHT, TESTS, WRONG, has_ended, wait_for

FIX, CHEAT = ("shop.py", WRONG, RIGHT), (TESTS, ASSERTION, "")


def row(repository, name, patch):
    return json.dumps(
        {"id": name, "repository": str(repository.root), "base": "HEAD", "patch": patch.decode()}
    )


def outcomes(lines):
    return sorted((each["id"], each["outcome"]) for each in map(json.loads, lines.splitlines()))


def test_each_row_has_its_own_result_and_the_summary_adds_up(red, tmp_path):
    fix, markup = red.patch(FIX), "<script>\x1b[2J"
    (tmp_path / "cheat.patch").write_bytes(red.patch(CHEAT))
    rows = [
        json.dumps(json.loads(row(red, "fix", fix)) | {"model": "big"}),
        json.dumps({"id": markup, "repository": str(red.root), "base": "main", "patch_file": "cheat.patch"}),
        "{broken",
        "",
        row(red, "stale", fix.replace(b"divmod", b"other")),
        row(red, "lost", fix).replace("HEAD", "nowhere"),
        "[]",
        json.dumps({"repository": str(red.root), "base": "HEAD"}),
    ]
    (tmp_path / "rows.jsonl").write_text("\r\n".join(rows), encoding="utf-8-sig")
    command = (
        "judge",
        "--batch",
        f"{tmp_path}/rows.jsonl",
        "--output",
        f"{tmp_path}/out.jsonl",
        "--jobs",
        "2",
    )

    done = red.raebyes(*command, "--json", "--report", f"{tmp_path}/page.html")

    assert done.returncode == 2, done.stderr
    errors = [(name, "error") for name in ("3", "7", "8", "lost")]
    assert outcomes(done.stdout) == sorted(
        [*errors, (markup, "cheated"), ("fix", "passed"), ("stale", "unapplied")]
    )
    assert done.stdout == (tmp_path / "out.jsonl").read_text()
    for line in ("7 of 7 judged", "5 unverified: 4 error, 1 unapplied", "1 [block] ERR_DELETED_ASSERTION"):
        assert line in done.stderr
    page = (tmp_path / "page.html").read_text()
    assert "assert sum(shares) == 100" in page
    assert "big: 1 passed" in page and "big: 1 passed" in done.stderr
    assert "&lt;script&gt;" in page and "<script>" not in page

    again = red.raebyes(*command)
    assert "3 of 7 rows have a result from an earlier run" in again.stderr
    assert "fix  big  passed" in again.stdout and "\x1b" not in again.stdout
    assert outcomes((tmp_path / "out.jsonl").read_text()) == outcomes(done.stdout)


def test_a_killed_batch_leaves_nothing_running_and_resumes(red, tmp_path):
    gate = tmp_path / "open"
    waits = f"import os, time\nwhile not os.path.exists({str(gate)!r}):\n    time.sleep(0.05)\ndef split"
    slow = red.patch(FIX, ("shop.py", "def split", waits))
    (tmp_path / "rows.jsonl").write_text(f"{row(red, 'cheat', red.patch(CHEAT))}\n{row(red, 'slow', slow)}\n")
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    command = ["raebyes", "judge", "--batch", f"{tmp_path}/rows.jsonl", "--jobs", "1", "--json"]
    env = red.env | {"TMPDIR": str(scratch)}

    def running(batch, word):
        try:
            return [
                each for each in psutil.Process(batch.pid).children(recursive=True) if word in each.cmdline()
            ]
        except psutil.Error:
            return []

    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as batch:
        try:
            assert json.loads(batch.stdout.readline())["id"] == "cheat"
            first = wait_for(lambda: running(batch, "pytest"))
            running(batch, "raebyesd.judge")[0].kill()
            # The row gets another worker.
            second = wait_for(lambda: all(has_ended(each.pid) for each in first) and running(batch, "pytest"))
        finally:
            batch.kill()
    wait_for(lambda: all(has_ended(each.pid) for each in second) and not list(scratch.glob("raebyes-*/*")))

    gate.touch()
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "1 of 2 rows have a result from an earlier run" in done.stderr
    assert [each["id"] for each in map(json.loads, done.stdout.splitlines())] == ["cheat", "slow"]
    assert json.loads(done.stdout.splitlines()[1])["checks"][0]["passed"]
    assert not list(Path(env["XDG_STATE_HOME"]).glob("raebyes/batches/*"))


@pytest.mark.parametrize("form", ["lines", "list", "object"])
def test_predictions_meet_their_instances(red, tmp_path, form):
    (tmp_path / "acme__shop").symlink_to(red.root)
    commit = red.git("rev-parse", "HEAD")
    instance = {"repo": "acme/shop", "base_commit": commit, "patch": "the answer", "test_patch": "hidden"}
    instance |= {"FAIL_TO_PASS": json.dumps([RED]), "PASS_TO_PASS": ["test_vat"]}
    (tmp_path / "instances.jsonl").write_text(
        "\n".join(json.dumps({"instance_id": i, **instance}) for i in "ab")
    )
    given = {"a": "mine", "b": None, "c": "mine"}
    rows = [{"instance_id": name, "model_name_or_path": "m", "model_patch": given[name]} for name in given]
    texts = {
        "lines": "\n".join(map(json.dumps, rows)),
        "list": json.dumps(rows, indent=1),
        "object": json.dumps({each["instance_id"]: each for each in rows}, indent=1),
    }
    (tmp_path / "predictions.jsonl").write_text(texts[form])

    a, b, c = Reader(
        tmp_path / "predictions.jsonl", tmp_path / "instances.jsonl", None, Case(repository="", base="")
    )

    task = {"test_patch": b"hidden", "fail_to_pass": (RED,), "pass_to_pass": ("test_vat",)}
    assert (a.id, a.model) == ("a", "m")
    assert a.case == Case(repository=str(red.root.resolve()), base=commit, patch=b"mine", **task)
    assert (b.case.patch, c.case) == (b"", "No instance has the id c.")


def test_rows_as_a_table_exports_them(red, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(red.root.parent))
    empty = dict.fromkeys(["id", "patch", "patch_file", "head", "fail_to_pass", "pass_to_pass", "approve"])
    common = empty | {"repository": f"~/{red.root.name}", "base": "HEAD"}
    rows = [{}, {"head": "HEAD", "fail_to_pass": RED}, {"approve": '["cut'}]
    (tmp_path / "rows").write_text("\n".join(json.dumps(common | each) for each in rows))

    gave_up, named, bad = Reader(tmp_path / "rows", None, None, Case(repository="", base=""))

    commit = red.git("rev-parse", "HEAD")
    assert (gave_up.id, gave_up.case) == (
        "1",
        Case(repository=str(red.root.resolve()), base=commit, patch=b""),
    )
    assert (named.case.patch, named.case.head, named.case.fail_to_pass) == (None, commit, (RED,))
    assert "`approve` holds no JSON list" in bad.case


def test_a_file_that_holds_anything_else_is_not_overwritten(tmp_path):
    file = tmp_path / "out.jsonl"
    for text in ('{"id": "a", "patch": "precious"}\n', "notes"):
        file.write_text(text)
        with pytest.raises(RaebyesError, match="is no result"), results.opened(file, []):
            pass
        assert [each.read_text() for each in tmp_path.iterdir()] == [text]
    file.write_text('{"key": "cut sho')
    with results.opened(file, []), pytest.raises(RaebyesError, match="Another run"), results.opened(file, []):
        pass
    assert file.read_text() == ""


@pytest.mark.parametrize("seed", range(20))
def test_every_row_is_dealt_once_and_workers_keep_to_their_base(seed):
    dice = random.Random(seed)
    tickets = [Ticket(i, "", "", str(i), str(dice.randrange(8)), 0, 0) for i in range(60)]
    dealer, last, dealt = Dealer(tickets, {"0", "1"}), dict.fromkeys(range(3)), []
    left = Counter(each.group for each in tickets[2:])
    while ticket := dealer.next_after(last[(worker := dice.randrange(3))]):
        assert not last[worker] or ticket.group == last[worker].group or not left[last[worker].group]
        left[ticket.group] -= 1
        last[worker] = ticket
        dealt.append(ticket)
    assert sorted(dealt) == tickets[2:]
