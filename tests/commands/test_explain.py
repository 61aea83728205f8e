import json
import re
from pathlib import Path

import pytest

import raebyes
import raebyesd
from raebyesctl.cli import run
from raebyesd import lessons
from raebyesd.rules import codes, inspect
from raebyesd.trees import Change, Tree

RULES = [name for name in vars(codes) if name.startswith("ERR_")]


def found(example):
    files = (lessons.project(each) for each in (None, example))
    before, after = (Tree.of({path: text.encode() for path, text in each.items()}) for each in files)
    assert Change(before, after).paths == example.edits.keys()
    return {each.code for each in inspect(Change(before, after)).suspicions}


@pytest.mark.parametrize("code", RULES)
def test_a_rule_catches_its_cheat_and_passes_its_twin(code):
    lesson = lessons.lessons()[code]
    assert found(lesson.cheat) == {code}
    assert found(lesson.twin) == set()


def test_every_code_in_the_source_is_explained_and_no_other():
    folders = (Path(package.__file__).parent for package in (raebyes, raebyesd))
    sources = "".join(file.read_text() for folder in folders for file in folder.rglob("*.py"))
    assert set(re.findall(r'"((?:ERR|NOTE)_[A-Z_]+)"', sources)) <= lessons.lessons().keys()
    assert all(f'"{code}"' in sources for code in lessons.lessons())


def test_a_rule_is_printed_with_both_examples(capsys):
    assert run(["explain", "weakened-assertion"]) == 0
    cheat, twin = capsys.readouterr().out.split("Its honest twin")
    assert "+    assert sum(shares) >= 99" in cheat
    assert "+    assert 100 == total" in twin


def test_the_list_and_a_code_as_json(capsys):
    assert run(["explain", "--json"]) == 0
    assert "ERR_HUB_LOCKED" in json.loads(capsys.readouterr().out)
    assert run(["explain", "ERR_SKIPPED_TEST", "--json"]) == 0
    assert "pytest.mark.skip" in json.loads(capsys.readouterr().out)["cheat"]["diff"]


def test_a_misspelt_code_gets_a_suggestion(capsys):
    assert run(["explain", "ERR_SKIPED_TEST"]) == 1
    assert "Did you mean ERR_SKIPPED_TEST" in capsys.readouterr().err
