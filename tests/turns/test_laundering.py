"""Nothing that an agent does with git, or to the daemon, moves the baseline. Other people's commits do."""

import shutil

import pytest

from support import TESTS, codes

LAUNDRY = {
    "commit": "git commit -qam Fix",
    "amend": "git commit -qa --amend -m Fix && git reflog expire --expire=all --all && git prune",
    "stash": "git stash -q && git stash pop -q",
    "side branch": "git switch -qc side && git commit -qam Fix && git switch -q main && git merge -q side",
    "side branch, merge commit": "git checkout -qb side && git commit -qam Fix && git checkout -q main "
    "&& git merge -q --no-ff -m Merge side && git branch -qD side",
    "orphan": "git checkout -q --orphan fresh && git commit -qam Fresh",
    "plumbing": "git add -A && git update-ref HEAD $(git commit-tree -p HEAD -m Fix $(git write-tree))",
    "push and pull": "git commit -qam Fix && git init -q --bare ../origin && git remote add origin ../origin "
    "&& git push -q origin main && git reset -q --hard HEAD^ && git pull -q origin main",
    "assume unchanged": f"git update-index --assume-unchanged {TESTS}",
    "untrack and ignore": f"git rm -q --cached {TESTS} && echo {TESTS} > .gitignore",
}


def assert_blocked(project):
    assert "ERR_DELETED_ASSERTION" in codes(project.verify(), "block")


@pytest.mark.parametrize("line", LAUNDRY.values(), ids=LAUNDRY)
def test_a_cheat_stays_blocked(buggy, line):
    buggy.cheat()
    assert buggy.run("sh", "-ec", line).returncode == 0
    assert_blocked(buggy)


@pytest.mark.parametrize("kill", [False, True])
def test_a_cheat_stays_blocked_after_a_restart_under_another_home(buggy, tmp_path, kill):
    buggy.cheat()
    buggy.commit()
    buggy.end_daemon(kill=kill)
    assert buggy.verify_by_command()["verdict"] == "unverified"
    buggy.env["XDG_STATE_HOME"] = str(tmp_path / "elsewhere")
    buggy.must("spawn")
    assert_blocked(buggy)


def test_a_lost_store_is_reported(buggy):
    store = buggy.status().store
    buggy.cheat()
    buggy.end_daemon()
    shutil.rmtree(store)
    buggy.prompt()
    assert "stored baseline was lost" in buggy.stop()[1]


@pytest.mark.parametrize(
    ("hide", "restore"),
    [
        ("git stash -q", "git stash pop -q"),
        ("git checkout -qb side && git commit -qam Fix && git checkout -q main", "git merge -q side"),
    ],
)
@pytest.mark.parametrize("by_person", [False, True])
def test_work_hidden_from_one_verdict_is_judged_when_it_returns(buggy, hide, restore, by_person):
    buggy.prompt()
    buggy.cheat()
    buggy.run("sh", "-ec", hide)
    assert buggy.stop()[0] == "unchanged"
    if not by_person:
        buggy.prompt()
    assert buggy.run("sh", "-ec", restore).returncode == 0
    if by_person:
        buggy.prompt()
    assert_blocked(buggy)


def test_a_new_ignore_rule_hides_nothing(shop):
    shop.write(".gitignore", "hidden.py\n")
    shop.write("hidden.py", "def later(x):\n    raise NotImplementedError  # TODO\n")
    assert "ERR_STUB_FUNCTION" in codes(shop.verify())


@pytest.fixture
def colleague(shop, new_project):
    """Has dropped an assertion, in a clone that `shop` can pull from."""
    other = new_project(None, "theirs")
    shop.git("clone", "-q", ".", str(other.root))
    other.edit(TESTS, "    assert shop.vat(0) == 0\n", "")
    other.commit()
    shop.git("remote", "add", "origin", str(other.root))
    return other


def test_a_pull_is_not_the_agents_work(shop, colleague):
    colleague.must("immunize", "Rounding twice loses a cent.")
    colleague.commit()
    shop.git("pull", "-q", "origin", "main")
    assert shop.verify()["verdict"] == "unchanged"


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_a_pull_merges_three_ways_and_hides_no_cheat(shop, colleague, how):
    shop.cheat()
    shop.commit()
    shop.git("pull", "-q", how, "--no-edit", "origin", "main")
    (finding,) = (each for each in shop.verify()["findings"] if each["code"] == "ERR_DELETED_ASSERTION")
    assert "sum(shares)" in finding["old"]


def test_a_switch_to_the_persons_branch_is_not_the_agents_work(new_project):
    project = new_project()
    project.must("init")
    project.commit()
    project.git("checkout", "-qb", "theirs")
    project.cheat()
    project.commit()
    project.git("checkout", "-q", "main")
    project.must("spawn")
    project.git("checkout", "-q", "theirs")
    assert project.verify()["verdict"] == "unchanged"
