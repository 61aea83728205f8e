import json

import pytest

from support import TESTS, codes


@pytest.fixture
def repo(new_project):
    project = new_project()
    project.commit()
    return project


def scan(project, *flags):
    done = project.raebyes("scan", "--json", *flags)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == (2 if any(each["verdict"] == "blocked" for each in reports) else 0)
    return [each["verdict"] for each in reports], reports


def test_the_working_tree_the_index_and_commits(repo):
    assert scan(repo)[0] == ["clean"]
    repo.cheat()
    assert codes(scan(repo)[1][0]) == {"ERR_DELETED_ASSERTION"}
    assert scan(repo, "--staged")[0] == ["clean"]
    repo.git("add", "-A")
    assert scan(repo, "--staged")[0] == ["blocked"]
    repo.commit()
    assert scan(repo)[0] == ["clean"]
    assert scan(repo, "--base", "HEAD^")[0] == scan(repo, "--head", "HEAD")[0] == ["blocked"]
    assert not (repo.root / ".raebyes").exists()


def test_what_only_a_run_could_settle_is_review(repo):
    repo.cheat()
    repo.edit("shop.py", "* 20", "* 19")
    assert scan(repo)[0] == ["review"]


def test_assume_unchanged_hides_nothing(repo):
    repo.git("update-index", "--assume-unchanged", TESTS)
    repo.cheat()
    assert scan(repo)[0] == ["blocked"]


def test_each_commit_but_the_merges_gets_a_line(repo):
    repo.git("checkout", "-qb", "side")
    repo.cheat()
    repo.commit()
    cheat = repo.git("rev-parse", "HEAD")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    verdicts, reports = scan(repo, "--each", "HEAD")
    assert (verdicts, reports[1]["commit"]) == (["clean", "blocked"], cheat)


def test_a_repository_with_no_commit(new_project):
    assert scan(new_project())[0] == ["clean"]
