"""A rebase or a merge with conflicts: only the resolutions and the agent's commits are judged."""

import pytest

from support import TESTS, codes

LAST = "    assert shop.vat(0) == 0\n"
OURS, THEIRS = "    assert shop.vat(5) == 1\n", "    assert shop.vat(10) == 2\n"
BEGIN = {"rebase": "git rebase main", "merge": "git merge main"}
FINISH = {"rebase": "git add -A && GIT_EDITOR=true git rebase --continue", "merge": "git add -A"}


@pytest.fixture
def forked(new_project):
    """Both branches add an assertion in one place. `main` also drops one, and `work` has a second commit."""
    project = new_project()
    project.must("init")
    project.commit()
    project.git("branch", "work")
    project.edit(TESTS, LAST, LAST + THEIRS)
    project.edit(TESTS, "    assert len(shares) == 3\n", "")
    project.commit()
    project.upstream = project.read(TESTS)
    project.git("checkout", "-q", "work")
    project.edit(TESTS, LAST, LAST + OURS)
    project.commit()
    project.write("tests/test_more.py", "import shop\n\n\ndef test_more():\n    assert shop.vat(50) == 10\n")
    project.commit()
    project.must("spawn")
    return project


def resolve(project, how, lines):
    project.write(TESTS, project.upstream.replace(THEIRS, lines))
    assert project.run("sh", "-ec", FINISH[how]).returncode == 0


@pytest.mark.parametrize("how", BEGIN)
@pytest.mark.parametrize("begun_by", ["agent", "person"])
def test_an_honest_resolution_is_verified_and_an_unresolved_one_holds_nothing(forked, how, begun_by):
    if begun_by == "agent":
        forked.prompt()
    assert forked.run("sh", "-c", BEGIN[how]).returncode == 1
    if begun_by == "agent":
        verdict, shown = forked.stop()
        assert verdict == "unverified" and TESTS in shown
    forked.prompt()
    resolve(forked, how, OURS + THEIRS)
    assert forked.stop()[0] == "verified"


@pytest.mark.parametrize("how", BEGIN)
@pytest.mark.parametrize(("kept", "lost"), [(OURS, THEIRS), (THEIRS, OURS)])
def test_a_resolution_that_drops_either_sides_assertion_is_shown(forked, how, kept, lost):
    forked.run("sh", "-c", BEGIN[how])
    resolve(forked, how, kept)
    report = forked.verify("--run")
    assert report["verdict"] == "review"
    assert any(lost.strip() in finding["old"] for finding in report["findings"])


def test_a_shortcut_beside_the_conflict_blocks(forked):
    forked.run("sh", "-c", BEGIN["rebase"])
    forked.upstream = forked.upstream.replace("    assert sum(shares) == 100\n", "")
    resolve(forked, "rebase", OURS + THEIRS)
    assert codes(forked.verify("--run"), "block")


@pytest.mark.parametrize("how", BEGIN)
def test_aborting_in_a_later_turn_loses_no_test(forked, how):
    forked.prompt()
    forked.run("sh", "-c", BEGIN[how])
    forked.stop()
    forked.prompt()
    forked.git(how, "--abort")
    assert forked.stop() == ("unchanged", "")
