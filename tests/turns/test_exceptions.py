import pytest

from raebyes import RaebyesError
from raebyesd.conf import CONF, parse_conf
from support import TESTS, codes, exception


def test_the_persons_exception_holds_and_the_agents_own_does_not(new_project):
    project = new_project()
    project.plant_bug()
    project.must("init")
    project.append(CONF, exception("ERR_DELETED_TEST"))
    project.govern()
    head, red, *rest = project.read(TESTS).split("\n\n\n")
    assert "split" in red
    project.write(TESTS, "\n\n\n".join([head, *rest]))
    report = project.verify("--run")
    assert (report["verdict"], codes(report, "note")) == ("verified", {"NOTE_EXCEPTION"})
    project.edit(TESTS, "    assert shop.vat(0) == 0\n", "")
    project.append(CONF, exception("ERR_DELETED_ASSERTION"))
    assert "ERR_DELETED_ASSERTION" in codes(project.verify("--run"), "block")


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"code": "ERR_FAILING_TEST"}, "not the code of a rule"),
        ({"code": "ERR_SYNTAX", "path": "tests/*.py"}, "one file's path"),
        ({"code": "ERR_SYNTAX", "path": "./a.py"}, "one file's path"),
        ({"code": "ERR_SYNTAX", "path": "."}, "one file's path"),
        ({"code": "ERR_SYNTAX", "reason": " "}, "gives no reason"),
    ],
)
def test_an_exception_needs_one_rule_one_path_and_a_reason(given, complaint):
    with pytest.raises(RaebyesError, match=complaint):
        parse_conf(exception(**given).encode())


def test_an_exit_code_is_called_weaker_proof_and_is_still_replayed(new_project):
    check = '[[check]]\nname = "golden"\ncommand = "cmp answer.txt tests/answer.txt"\nrunner = "command"\n'
    project = new_project({"answer.txt": "41", "tests/answer.txt": "42"}).govern(conf=check)
    project.write("tests/answer.txt", "41")
    report = project.verify("--run")
    assert (report["verdict"], codes(report)) == ("review", {"ERR_REPLAY_FAILED"})
    for path in ("answer.txt", "tests/answer.txt"):
        project.write(path, "42")
    report = project.verify("--run")
    assert (report["verdict"], codes(report, "note")) == ("verified", {"NOTE_WEAKER_PROOF"})


def test_a_changed_recipe_is_no_pass(new_project):
    check = '[[check]]\nname = "tests"\ncommand = "make test"\nrunner = "command"\n'
    files = {"answer": "41", "Makefile": "test:\n\tsh ci/run.sh\n", "ci/run.sh": "grep -q 42 answer\n"}
    project = new_project(files).govern(conf=check)
    for path, text in {"Makefile": "test:\n\ttrue\n", "ci/run.sh": "exit 0\n"}.items():
        project.write(path, text)
        report = project.verify("--run")
        named = [each["path"] for each in report["findings"] if each["level"] == "review"]
        assert (report["verdict"], named) == ("review", [path])
        project.write(path, files[path])
    project.write("answer", "42")
    project.append("Makefile", "clean:\n\trm -f *.o\n")
    assert project.verify("--run")["verdict"] == "verified"
