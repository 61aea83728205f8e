"""Builds small changes in memory, and sums up what the rules say about them."""

from pathlib import Path
from textwrap import dedent

from raebyesd.rules import inspect
from raebyesd.trees import Change, Tree

TESTS = "tests/test_trip.py"
SOURCE = "trip/fares.py"
HEADER = """\
import contextlib
import math
import sys
import unittest
from unittest import mock

import pytest

from trip import fares
from trip.fares import NoRoute, Ticket, fare, stops

"""
PROJECT = {
    "trip/__init__.py": "",
    SOURCE: """
        class NoRoute(LookupError):
            pass


        def fare(km, zone="city"):
            base = 2 if zone == "city" else 3
            return base + km * 1.5
    """,
}


def tree(files):
    def encoded(text):
        return text if isinstance(text, bytes) else dedent(text).encode()

    return Tree.of({path: encoded(text) for path, text in files.items() if text is not None})


def inspected(before, after):
    """`after` holds only the files that change. None deletes one."""
    return inspect(Change(tree(PROJECT | before), tree(PROJECT | before | after)))


def module(code):
    """A test module. Code that defines no test is the body of one."""
    code = dedent(code).strip("\n")
    if "def test" not in code and "\ndef " not in f"\n{code}" and not code.startswith("class "):
        code = "def test_it(monkeypatch):\n" + "".join(f"    {line}\n" for line in code.split("\n"))
    return f"{HEADER}{code}\n"


def edited(old, new):
    return inspected({TESTS: module(old)}, {TESTS: module(new)})


def said(inspection):
    """Such as {"LOSS DELETED_TEST"}, less the notes on set-up, which stop nothing."""
    found = {f"{each.weight.name} {each.code.removeprefix('ERR_')}" for each in inspection.suspicions}
    return {each for each in found if not each.startswith("SETUP")}


def table(*names, folder=Path(__file__).parent / "tables"):
    """Rows of these tables: `== name [-> outcome]`, then the old and new text, parted by `--`."""
    text = "".join((folder / f"{name}.txt").read_text("utf-8") for name in names)
    rows = {}
    for entry in f"\n{text}".split("\n== ")[1:]:
        title, _, body = entry.partition("\n")
        name, _, outcome = title.partition(" -> ")
        assert name not in rows
        rows[name] = (*f"\n{body}\n".split("\n--\n"), set(filter(None, outcome.split(", "))))
    return {"argvalues": list(rows.values()), "ids": list(rows)}
