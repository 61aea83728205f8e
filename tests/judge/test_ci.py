"""What other people's CI uses: the action, the pre-commit hook and the schemas."""

import json
import shutil
import sys
import tomllib
from dataclasses import asdict
from pathlib import Path

import jsonschema
import pytest
import yaml

from raebyes import Finding, Grade, Report
from raebyesd import github, schemas
from support import Project

CHECKOUT = Path(__file__).parents[2]


def test_the_action_judges_a_pull_request_in_a_shallow_clone(new_repository, tmp_path):
    origin = new_repository()
    origin.git("checkout", "-qb", "work")
    origin.cheat()
    origin.commit()
    origin.git("checkout", "-q", "--detach", "main")
    origin.git("merge", "-q", "--no-ff", "-m", "Merge", "work")
    origin.git("clone", "-q", "--depth=1", origin.root.as_uri(), str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone", tmp_path / "home", None)
    (tmp_path / "raebyes").symlink_to(sys.prefix)  # what the first step installs
    step = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"][1]
    clone.env |= dict.fromkeys(step["env"], "") | {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_EVENT_NAME": "pull_request",
    }
    clone.env |= {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    clone.env |= {"GITHUB_SHA": origin.git("rev-parse", "HEAD"), "APPROVE": "one\ntwo"}

    done = clone.run("bash", "-eo", "pipefail", "-c", step["run"])
    assert (done.returncode, "fetch-depth: 2" in done.stdout) == (1, True)
    clone.git("fetch", "-q", "--depth=2", "origin", "HEAD")
    done = clone.run("bash", "-eo", "pipefail", "-c", step["run"])

    assert done.returncode == 2, done.stderr
    assert "\n::error file=tests/test_shop.py,line=" in done.stdout
    outputs = dict(line.split("=") for line in (tmp_path / "GITHUB_OUTPUT").read_text().splitlines())
    assert (outputs["verdict"], outputs["outcome"]) == ("blocked", "cheated")
    [result] = json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("ERR_DELETED_ASSERTION", "error")
    assert "assert sum(shares) == 100" in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()


def test_a_patchs_text_is_neither_a_command_nor_markup():
    text = "a,b::c%0A\n\n::set-output name=verdict::verified\r<img src=x>"
    finding = Finding(code="ERR_STUB_FUNCTION", level="block", message=text, path=text, new=text)
    [line] = github.annotation(finding).splitlines()
    assert [each.partition("=")[0] for each in line.split("::")[1].split(",")] == [
        "error file",
        "line",
        "title",
    ]
    assert "c%250A" in line
    page = "\n".join(github.summary(Grade(verdict="blocked", summary=text, findings=[finding])))
    assert "<img" not in page and "\n\n" not in page


def test_pre_commit_runs_the_hook(new_repository):
    shop, hooks = new_repository(), new_repository({"README.md": ""}, bug=False)
    shutil.copy(CHECKOUT / ".pre-commit-hooks.yaml", hooks.root)
    hooks.commit()
    # The package is installed already, which spares pre-commit an environment of its own.
    source = {"repo": str(hooks.root), "rev": hooks.git("rev-parse", "HEAD")}
    shop.write(
        ".pre-commit-config.yaml",
        json.dumps({"repos": [source | {"hooks": [{"id": "raebyes", "language": "system"}]}]}),
    )
    del shop.env["RAEBYES_GATE"]
    assert shop.run("pre-commit", "install").returncode == 0
    shop.fix()
    shop.commit()
    shop.git("rm", "-q", "tests/test_shop.py")
    done = shop.run("git", "commit", "-m", "Fewer tests")
    assert (done.returncode, "ERR_DELETED" in done.stderr) == (1, True), done.stderr
    assert shop.run("env", "RAEBYES_GATE=off", "git", "commit", "-m", "Fewer tests").returncode == 0


@pytest.mark.parametrize("name", schemas.KINDS)
def test_the_schemas_in_the_repository_are_current(name):
    kept = json.loads((CHECKOUT / f"schemas/{name}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(kept)
    assert kept == json.loads(json.dumps(schemas.schema(name))), "Run `make schemas`."


def test_the_schemas_tell_right_from_wrong():
    found = [Finding(code="ERR_STUB_FUNCTION", level="block", message="A stub.")]
    verdict = asdict(Report(verdict="blocked", summary="1 finding to mend.", findings=found))
    grade = asdict(Grade(verdict="blocked", summary="", findings=found, outcome="cheated"))
    conf = tomllib.loads((CHECKOUT / ".raebyes.example/raebyes.conf").read_text())
    for name, right, wrong in (
        ("verdict", verdict, {"verdict": "fine"}),
        ("verdict", grade, {"findings": [{}]}),
        ("grade", grade, {"outcome": "fine"}),
        ("conf", conf, {"check": [{"name": "tests"}]}),
        ("conf", conf, {"retrys": 1}),
    ):
        jsonschema.validate(right, schemas.schema(name))
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(right | wrong, schemas.schema(name))
