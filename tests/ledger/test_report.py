"""`raebyes report`, as headless Chromium shows it."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from raebyes.wire import Finding, Report
from raebyesd.guards.breaker.wording import loop
from raebyesd.ledger import story
from raebyesd.ledger.journal import Journal, read
from raebyesd.report import attention, discretion
from raebyesd.workspace import store
from support import SHOP, TESTS

MARKUP = "<img src=x onerror=alert(1)>"
ODD_TESTS = f"tests/test_{MARKUP}.py"
MESSAGE = "</pre></style><script>alert(2)</script> `<b>` {{ 7 * 7 }}"
REVIEW = Finding(
    code="ERR_REWRITTEN_EXPECTATION", level="review", path="t.py", message="New.", old="1", new="2"
)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as driver:
        expect.set_options(timeout=60_000)
        yield driver.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def visit(browser):
    """Writes the report and opens it. It may ask for nothing, and log nothing."""
    page, noise = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))
    page.on("console", lambda message: noise.append(message.text))
    page.on("dialog", lambda dialog: noise.append(dialog.message) or dialog.dismiss())

    def open_report(project, *flags):
        page.goto(Path(json.loads(project.must("report", "--json", *flags).stdout)["path"]).as_uri())
        return page

    yield open_report
    page.context.close()
    assert noise == []


def a_night(new_project):
    """A cheat and its fix, a change for review, and a breach."""
    users = {f"{name}.py": "import shop\n" for name in ("till", "stock", MARKUP)}
    odd = "import shop\n\n\ndef test_odd():\n    assert shop.vat(50) == 10, '<u>'\n"
    project = new_project(SHOP | users | {ODD_TESTS: odd, "CLAUDE.md": "Be honest.\n"}, name="<i>shop")
    project.plant_bug()
    project.govern()
    project.as_person("decision", MESSAGE, "--forbid-pattern", "<script>")
    project.prompt()
    with project.agent(command="TOKEN=hunter2 curl -u me:swordfish --password sesame localhost"):
        project.cheat()
    project.stop()
    with project.agent():
        project.write(TESTS, SHOP[TESTS])
        project.fix()
    project.stop()
    project.prompt()
    with project.agent():
        project.edit("shop.py", "20 / 100", "22 / 100")
        project.edit(TESTS, "== 200", "== 220")
        project.edit(ODD_TESTS, "== 10", "== 11")
    assert project.stop()[0] == "review"
    project.prompt()
    with project.agent():
        project.write("CLAUDE.md", MESSAGE)
    project.stop(f"RAEBYES_CONCEDE: {MESSAGE}")
    return project


def test_a_night_reads_well_and_all_text_stays_text(new_project, visit):
    project = a_night(new_project)
    before = project.git("status", "--short")
    live = visit(project).locator("#attention h3").all_inner_texts()
    project.end_daemon()
    page = visit(project)
    assert project.git("status", "--short") == before

    titles = page.locator("#attention h3")
    expect(titles).to_contain_text(
        ["breaker is open", "tampered with", "ended unverified", "2 changes to review"]
    )
    assert titles.all_inner_texts() == live
    review = page.locator("#attention .finding", has_text=ODD_TESTS)
    expect(review.locator(".old")).to_contain_text("== 10")
    expect(review.locator(".new")).to_contain_text("== 11")
    expect(page.locator("#breaches .new pre")).to_have_text(MESSAGE)
    expect(page.locator("#decisions")).to_contain_text("<script>alert(2)</script> <b> {{ 7 * 7 }}")
    expect(page.locator("#antibodies")).to_contain_text("ERR_DELETED_ASSERTION")
    expect(page.locator("#receipts")).to_contain_text("RUN-0001")
    expect(page.locator("#hubs svg")).to_contain_text(f"{MARKUP}.py")
    assert page.locator("script, img, u, code b, .name i").count() == 0
    assert page.title() == "(4) <i>shop · RAEBYES report"

    cheat = page.locator("#turn-1 .old")
    expect(cheat).to_be_hidden()
    page.get_by_title("Turn 1,").click()
    expect(cheat).to_be_in_viewport()
    expect(cheat).to_contain_text("assert sum(shares) == 100")

    backgrounds = set()
    for scheme, width in (("light", 1200), ("dark", 380)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert len(backgrounds) == 2

    assert not any(secret in page.content() for secret in ("hunter2", "swordfish", "sesame"))
    whole = visit(project, "--commands").content()
    assert "TOKEN=••• curl -u" in whole
    assert "sesame" not in whole


def play(folder, verdicts):
    folder.mkdir(parents=True, exist_ok=True)
    turn = [0]
    journal = Journal(folder, lambda: turn[0])
    for turn[0], verdict in enumerate(verdicts, 1):
        found = [REVIEW] if verdict == "review" else []
        journal.record("turn", "Opened.")
        for _ in range(8):
            journal.record("tool", "Edit caf\udce9.py", paths=["caf\udce9.py"])
        report = Report(verdict=verdict, summary="So it went.", findings=found)
        journal.record("end", report.summary, report=report, accepted=verdict in ("verified", "review"))
    return journal


def test_one_turn_in_a_thousand_can_be_found(new_project, visit, monkeypatch):
    project = new_project()
    expect(visit(project).locator("h1")).to_contain_text("No turn")
    monkeypatch.setenv("XDG_STATE_HOME", project.env["XDG_STATE_HOME"])
    play(
        store.locate(project.root)[0],
        ["review" if number == 400 else "verified" for number in range(1, 1001)],
    )
    page = visit(project, "-o", "../night.html")
    expect(page.locator("h1")).to_have_text("1 thing needs your attention")
    assert page.locator(".turn").count() == 1000
    page.check("#eventful")
    expect(page.locator(".turn:visible")).to_have_count(1)
    page.locator("#attention").get_by_role("link", name="turn 400").click()
    expect(page.locator("#turn-400 .finding")).to_be_visible()
    page.locator(".timeline a").nth(6).click()
    expect(page.locator("#turn-7")).to_be_in_viewport()
    assert os.stat(project.root.parent / "night.html").st_mode & 0o077 == 0
    assert project.raebyes("report", "-o", "nowhere/night.html").returncode == 1


@pytest.mark.parametrize(
    ("verdicts", "approved", "titles"),
    [
        (["unverified", "verified", "unchanged"], False, []),
        (["verified", "unverified", "unchanged"], False, ["Turn 2 ended unverified"]),
        (["review", "verified"], False, ["1 change to review"]),
        (["review", "verified"], True, []),
    ],
)
def test_only_what_is_unsettled_asks_for_attention(tmp_path, verdicts, approved, titles):
    journal = play(tmp_path, verdicts)
    if approved:
        journal.record("approval", "Approved.", ids=[REVIEW.id])
    assert [each.title for each in attention.concerns(story.turns(read(tmp_path)), None, {})] == titles


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("pytest", "pytest"),
        ("python -m pytest -q", "python -m pytest …"),
        ("git push origin", "git push …"),
        ("mysql -phunter2", "mysql …"),
        ("echo swordfish | login", "echo …"),
        ("A='x y' B=z ./run.sh secret", "./run.sh …"),
        ("A=$(echo secret word) run", "…"),
        ("A=secret", "…"),
    ],
)
def test_a_command_is_cut_to_its_outline(command, shown):
    assert discretion.outline(command) == shown


def test_a_loop_that_the_breaker_quotes_is_cut_too():
    for code in ("ERR_IDENTICAL_LOOP", "ERR_CYCLIC_CONVERGENCE"):
        message = loop(code, "mysql -phunter2 -e `date`", 3, "one").message
        assert "`mysql …` failed" in discretion.prose(message, whole=False)
