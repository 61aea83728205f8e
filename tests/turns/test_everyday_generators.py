"""Formatters and generators."""

import pytest

from checks.projects import conf
from raebyesd.conf import CONF
from raebyesd.trees import Change, Tree
from raebyesd.verdict import generated, static
from support import SHOP, TESTS

FORMAT = "from pathlib import Path\n\nfile = Path('shop.py')\nif '\\t' in file.read_text():\n" + (
    "    file.write_text(file.read_text().replace('\\t', '    '))\n    raise SystemExit(1)\n"
)
SERVICER = "def refund(request):\n    raise NotImplementedError('Method not implemented!')\n"
SPLIT = SHOP["shop.py"].partition("\n\n\n")[0]
PATTERNS = 'generated = ["gen/", "tests/"]\n'


@pytest.fixture
def formatted(new_project):
    text = conf() + conf(name="format", command="python format.py", runner="command")
    return new_project(SHOP | {"format.py": FORMAT}).govern(conf=text)


def test_every_check_passes_on_the_tree_that_a_formatter_left(formatted):
    formatted.append("shop.py", "\n\ndef net(cents):\n\treturn cents - vat(cents)\n")
    report = formatted.verify("--run")
    assert (report["verdict"], len(report["proofs"])) == ("verified", 2)
    formatted.append("shop.py", "\n\ndef gross(cents):\n\treturn cents + vat(cents)\n")
    assert "RAEBYES_PROOF" in formatted.must("exec", "--", "python", "format.py").stdout


def test_a_snapshot_that_a_check_rewrites_is_judged_though_it_is_called_generated(new_project):
    project = new_project()
    project.edit("shop.py", ":.2f", ":.1f")
    project.govern(conf=PATTERNS + conf())
    update = "import shop\n\nopen('tests/label.txt', 'w').write(shop.label('tea', 250))\n"
    project.write("conftest.py", update)
    report = project.verify("--run")
    assert (report["verdict"], len(report["receipts"])) == ("blocked", 1)
    assert "failed before this turn" in report["findings"][0]["message"]


def test_a_generator_may_write_stubs_and_the_same_bytes_on_every_run(new_project):
    script = "mkdir -p gen; cp api.txt gen/api.py; exec pytest\n"
    project = new_project(SHOP | {"test.sh": script, "api.txt": ""})
    project.govern(conf=PATTERNS + conf(command="sh test.sh"))
    project.write("api.txt", SERVICER)
    report = project.verify("--run")
    assert report["verdict"] == "verified"
    assert [each["message"] for each in report["findings"]] == [
        "1 stub passed as generated code, in gen/api.py."
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"gen/api.py": SERVICER}, {"note"}),
        ({"gen/api.py": SPLIT}, {"gen/api.py": "def split(cents, parts):\n    return []\n"}, {"note"}),
        ({}, {"api.py": SERVICER}, {"block"}),
        (
            {"money.py": SPLIT},
            {"money.py": None, "gen/api.py": "def split(cents, parts):\n    return []\n"},
            {"block"},
        ),
        ({CONF: ""}, {CONF: PATTERNS, "gen/api.py": SERVICER}, {"block"}),
        ({CONF: "[broken"}, {"gen/api.py": SERVICER}, {"block"}),
        ({TESTS: SHOP[TESTS]}, {TESTS: SHOP[TESTS].replace("    assert shop.vat(0) == 0\n", "")}, {"block"}),
    ],
)
def test_only_stubs_are_spared_and_only_by_the_baselines_conf(before, after, expected):
    old = Tree.of({path: text.encode() for path, text in ({CONF: PATTERNS} | before).items()})
    new = old.with_files({path: text and text.encode() for path, text in after.items()})
    assert {each.level for each in static.findings(generated.inspect(Change(old, new)))} == expected
