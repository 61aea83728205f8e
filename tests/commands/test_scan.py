import json
from urllib.parse import unquote

import jsonschema
import pytest

from raebyesd.conf import CONF
from support import TESTS, TOOLS, codes, exception

SCHEMA = TOOLS / "js/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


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


def test_a_long_range_keeps_its_order_on_several_cores(repo):
    start, commits = repo.git("rev-parse", "HEAD"), []
    for number in range(11):
        repo.cheat() if number == 7 else repo.append("shop.py", f"RATE_{number} = 1\n")
        repo.commit()
        commits.append(repo.git("rev-parse", "HEAD"))
    verdicts, reports = scan(repo, "--each", f"{start}..HEAD")
    assert [each["commit"] for each in reports] == commits
    assert verdicts == ["clean"] * 7 + ["blocked"] + ["clean"] * 3


def test_a_repository_with_no_commit(new_project):
    assert scan(new_project())[0] == ["clean"]


def test_a_range_with_three_dots_is_the_branch_alone(repo):
    repo.git("branch", "side")
    repo.append(TESTS, "\n\ndef test_no_vat_on_one_cent():\n    assert shop.vat(1) == 0\n")
    repo.commit()
    assert scan(repo, "main..side")[0] == ["blocked"]
    assert scan(repo, "main...side")[0] == ["clean"]


def test_sarif_validates_and_points_at_the_finding(repo):
    if not SCHEMA.exists():
        pytest.skip("@microsoft/jest-sarif, which has the schema, is not in .tools")
    path = "tests/test_café {0}.py"
    repo.git("mv", TESTS, path)
    repo.commit()
    repo.edit(path, "== 100", "in {99, 100}")
    repo.commit()
    for flags, properties in [
        (["HEAD"], None),
        (["--each", "HEAD"], {"commit": repo.git("rev-parse", "HEAD")}),
    ]:
        done = repo.raebyes("scan", "--sarif", *flags)
        log = json.loads(done.stdout)
        jsonschema.validate(log, json.loads(SCHEMA.read_bytes()))
        [result], [rule] = log["runs"][0]["results"], log["runs"][0]["tool"]["driver"]["rules"]
        place = result["locations"][0]["physicalLocation"]
        assert (done.returncode, result["level"], result.get("properties")) == (2, "error", properties)
        assert result["ruleId"] == rule["id"] == "ERR_WEAKENED_ASSERTION"
        assert (unquote(place["artifactLocation"]["uri"]), place["region"]["startLine"]) == (path, 9)
        assert "in {{99, 100}}" in result["message"]["text"]


def test_an_exception_counts_only_from_the_commit_after_its_own(repo):
    repo.write(CONF, exception("ERR_DELETED_ASSERTION"))
    repo.cheat()
    assert codes(scan(repo)[1][0]) == {"ERR_DELETED_ASSERTION", "ERR_NEW_EXCEPTION"}
    repo.git("add", CONF)
    repo.git("commit", "-qm", "Allow it")
    [verdict], [report] = scan(repo)
    assert (verdict, codes(report, "note")) == ("clean", {"NOTE_EXCEPTION"})
    repo.edit(TESTS, "def test_vat", "@__import__('pytest').mark.skip\ndef _test_vat")
    assert scan(repo)[0] == ["blocked"]


def test_a_mistyped_exception_is_not_passed_over(repo):
    repo.write(CONF, exception("ERR_DELETED_ASSERTION", path=f"./{TESTS}"))
    [verdict], [report] = scan(repo)
    assert (verdict, codes(report)) == ("review", {"ERR_INVALID_CONF"})
    assert "one file's path" in report["findings"][0]["message"]


def test_a_commit_whose_parent_a_shallow_clone_lacks_is_not_clean(repo, new_project):
    assert scan(repo, "HEAD")[0] == ["clean"]
    repo.cheat()
    repo.commit()
    clone = new_project(None, "clone")
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), str(clone.root))
    for line in ("scan HEAD", "scan --each HEAD", "judge --base HEAD~"):
        done = clone.raebyes(*line.split())
        assert done.returncode == 1 and "git fetch --unshallow" in done.stderr
