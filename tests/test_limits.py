"""Input past a limit is refused, or is a finding, in a process whose memory and processor time are capped."""

import multiprocessing
import resource

import psutil
import pytest

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS, patches
from raebyesd import rules
from raebyesd.conf import parse_conf
from raebyesd.trees import Change, Tree
from raebyesd.turns import shell
from raebyesd.workspace.ignore import Ignores
from support import ASSERTION, codes

MEMORY, SECONDS = 512 << 20, 20
RUST = "#[test]\nfn a() { assert_eq!(f(1), 2); }\n"
TESTS = {
    "tests/test_a.py": "def test_a():\n    assert f(1) == 2\n",
    "a.test.js": 'test("a", () => { expect(f(1)).toBe(2); });\n',
    "a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) { if f(1) != 2 { t.Fatal("x") } }\n',
    "src/lib.rs": RUST,
    "tests/a.rs": RUST,
}
STARS = "*a" * 14 + "b"


def cap():
    most = psutil.Process().memory_info().vms + MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def capped(function, *arguments):
    """The arguments go by fork, so the function may be any."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)

    def work():
        cap()
        try:
            theirs.send(function(*arguments))
        except (RaebyesError, ValueError) as error:
            theirs.send(f"refused: {error}")

    (child := context.Process(target=work)).start()
    with ours:
        theirs.close()
        answer = ours.recv()  # an EOFError, if a cap has ended it
    child.join()
    return answer


def codes_after_padding(path, padding):
    project = {"Cargo.toml": b'[package]\nname = "a"\n', "go.mod": b"module a\n"}
    old, new = TESTS[path], TESTS[path].replace("2", "3") + padding
    change = Change(*(Tree.of(project | {path: text.encode()}) for text in (old, new)))
    return {each.code for each in rules.inspect(change).suspicions}


@pytest.mark.parametrize("path", TESTS)
def test_padding_a_test_file_is_no_way_round_the_rules(path):
    assert capped(codes_after_padding, path, "x=1\n" * 3_000_000) == {"ERR_UNREADABLE_FILE"}
    assert capped(codes_after_padding, path, "(" * 20_000) & {
        "ERR_UNREADABLE_FILE",
        "ERR_REWRITTEN_EXPECTATION",
    }


def test_a_conf_past_a_limit_is_refused():
    for text, cause in [
        (f'inert = ["{STARS}"]', "more than 4"),
        (f'generated = ["{"**/a/" * 14}b"]', "more than 4"),
        ("inert = [" + '"a",' * 1001 + "]", "more than 1000 patterns"),
        ("inert = " + "[" * 100_000, "recursion"),
        ("a" + ".a" * 50_000 + " = 1", "dots"),
        ("#" * 200_000, "larger than 128 KB"),
    ]:
        assert cause in capped(parse_conf, text.encode())
    assert capped(Ignores({"": STARS}).hides, "a" * 200) is False


def test_payloads_and_patches_made_to_be_slow_are_refused():
    assert "not valid JSON" in capped(ADAPTERS["claude-code"].parse, b"[" * 10**7)
    patch = "*** Begin Patch\n*** Update File: a\n@@\n" + " a\n" * 20_000 + "-b\n*** End Patch"
    assert "does not have these lines" in capped(lambda: patches.parse(patch)[0].result(b"a\n" * 100_000))


def test_a_shell_line_past_a_limit_is_denied_and_a_long_document_is_not(shop):
    nested = "$(" * 5000 + ")" * 5000
    for line in (nested, "echo " + "a " * 2_000_000, "a;" * 30_000, "eval " * 10_000):
        assert capped(shell.is_past_limits, line) is True
    assert "too deeply nested" in shop.denial("Bash", command=f"raebyes approve {nested}")
    assert not shop.denial("Bash", command="cat >a <<E\n" + "a line of text\n" * 50_000 + "E\n")


def test_a_bulky_change_holds_up_no_hook_and_no_commit_and_a_verdict_reads_it(new_project):
    project = new_project().govern(conf='[[check]]\nname = "t"\ncommand = "true"\nrunner = "command"\n')
    project.env["RAEBYES_GATE"] = "on"

    def vendor(name):
        project.write(f"{name}.py", "".join(f"# {number:999}\n" for number in range(1001)))

    project.prompt()
    project.look("shop.py")
    vendor("theirs")
    project.edit("tests/test_shop.py", "    assert shop.vat(0) == 0\n", "")
    assert "too large to read, changes tests in tests/test_shop.py" in project.stop()[1]

    project.prompt()
    with project.agent():
        vendor("ours")
    assert not project.try_edit("tests/test_shop.py", ASSERTION, "")
    project.git("add", "-A")
    assert "unread" in project.must("gate").stderr
    assert codes(project.verify("--run")) == {"ERR_DELETED_ASSERTION"}
