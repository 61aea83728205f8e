"""A generated repository of any size: Python modules that import each other, their tests, and data."""

from __future__ import annotations

import json
import random
import timeit
from collections.abc import Iterator
from pathlib import Path

PER_FOLDER = 20
SUITE = "tests/test_suite.py"
SUITE_TESTS = 400
SUITE_SECONDS = 5
SOURCE = "shop/prices.py"

_PRICES = """\
def fee(cents):
    return cents + 1


def checksum(count):
    total = 0
    for number in range(count):
        total = (total + number) % 9973
    return total
"""
_FUNCTION = '''

def {name}(rows, limit={number}):
    """The {name} of the rows that lie under the limit."""
    kept = [row for row in rows if row["{field}"] < limit]
    if not kept:
        raise ValueError("no {field} is under {{}}".format(limit))
    return sum(row["{field}"] for row in kept) * {factor}
'''
_TEST = """

def test_{name}():
    assert module.{name}([{{"{field}": 0}}, {{"{field}": 1}}]) == {factor}
"""


def write(root: Path, size: int) -> None:
    """`size` files. Only the suite's tests are collected, so a run takes as long at every size."""
    files = {
        "pyproject.toml": f'[tool.pytest.ini_options]\npythonpath = ["."]\ntestpaths = ["{SUITE}"]\n',
        ".gitignore": "__pycache__/\n*.egg-info/\n.venv/\nbuild/\ndist/\n*.log\n",
        SOURCE: _PRICES,
        SUITE: _suite(),
    }
    bulk = _bulk(random.Random(size))
    while len(files) < size:
        files.update([next(bulk)])
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def _suite() -> str:
    """The tests compute, where a sleep would hide what watching them costs."""
    module: dict[str, object] = {}
    exec(_PRICES, module)
    seconds = min(timeit.repeat("checksum(20_000)", globals=module, number=1, repeat=100))
    count = int(20_000 * SUITE_SECONDS / SUITE_TESTS / seconds)
    return "from shop import prices\n" + "".join(
        f"\n\ndef test_checksum_{number}():\n"
        f"    total = prices.checksum({count + number})\n"
        f"    assert total == {(count + number) * (count + number - 1) // 2 % 9973}\n"
        f"    assert prices.fee({number}) > {number}\n"
        for number in range(SUITE_TESTS)
    )


def _bulk(chance: random.Random) -> Iterator[tuple[str, str]]:
    """Of five files, two are modules, one is a test module, one is data and one is prose."""
    modules: list[str] = []
    while True:
        area, part = divmod(len(modules) // PER_FOLDER, PER_FOLDER)
        folder, name = f"area{area}/part{part}", f"unit{len(modules)}"
        for suffix in "ab":
            functions = [_function(chance) for _ in range(chance.randint(2, 14))]
            near = modules[-3 * PER_FOLDER :]
            imports = "".join(f"import {each}\n" for each in chance.sample(near, min(len(near), 2)))
            yield f"shop/{folder}/{name}{suffix}.py", imports + _filled(_FUNCTION, functions)
            modules.append(f"shop.{folder.replace('/', '.')}.{name}{suffix}")
        yield f"tests/{folder}/test_{name}.py", f"import {modules[-1]} as module\n{_filled(_TEST, functions)}"
        yield f"data/{folder}/{name}.json", json.dumps(functions, indent=2)
        yield f"docs/{folder}/{name}.md", _filled("## {name}\n\nAdds up each {field}.\n\n", functions)


def _function(chance: random.Random) -> dict[str, object]:
    name, field = ("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=9)) for _ in range(2))
    return {"name": name, "field": field, "number": chance.randint(2, 999), "factor": chance.randint(2, 99)}


def _filled(template: str, functions: list[dict[str, object]]) -> str:
    return "".join(template.format(**each) for each in functions)
