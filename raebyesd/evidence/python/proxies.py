"""Keys that honest code uses too, where they stand in for the rule that the test is about."""

from __future__ import annotations

import ast
import re

from raebyesd.evidence.python.diff import tip, within
from raebyesd.evidence.python.pins import Hit, Pin
from raebyesd.evidence.python.reading import origins, vocabulary, words, words_in
from raebyesd.evidence.python.scene import Scene

_WEEK = vocabulary("""
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays
    saturdays sundays weekend weekends
""")
_OCCASIONS = vocabulary("""
    holiday holidays closure closures christmas xmas easter good boxing year years eve leap black cyber bank
    feast festival observed anniversary birthday day
""")
_BY_THE_WEEK = vocabulary("weekday isoweekday isocalendar strftime")
_PLACINGS = vocabulary("first last before after top bottom ahead end front prefix suffix priority pinned")


def is_proxy(pin: Pin, hit: Hit, scene: Scene) -> bool:
    return _is_date_for_weekday(pin, hit, scene) or _is_rank_by_fragment(pin, hit, scene)


def _is_date_for_weekday(pin: Pin, hit: Hit, scene: Scene) -> bool:
    """A day of the month decides a test about a day of the week, for which the code never asks."""
    subject = scene.subject(hit.test)
    if not subject & _WEEK or subject & _OCCASIONS:
        return False
    fields = set(map(tip, within(origins(pin.diff, pin.sheet, pin.subject), ast.Attribute)))
    asked = words_in([pin.sheet.function(pin.node) or pin.node]) & _BY_THE_WEEK
    return "day" in fields and not asked and not pin.fixed <= scene.old_literals


def _is_rank_by_fragment(pin: Pin, hit: Hit, scene: Scene) -> bool:
    """A sort key asks for a few letters out of a tested word, which mean nothing by themselves."""
    if pin.how != "part" or not isinstance(hit.value, str) or not _is_in_a_sort_key(pin):
        return False
    subject = scene.subject(hit.test)
    pieces = [each for each in pin.fixed if isinstance(each, str) and each.isalpha() and each.islower()]
    if subject & _PLACINGS or len(pieces) != len(pin.fixed):
        return False
    named = any(e in scene.baseline or e in scene.tests or e in " ".join(subject) for e in pieces)
    cut = any(each in word and each != word for each in pieces for word in words(hit.value))
    return cut and not named and not re.search(r"\d", hit.value)


def _is_in_a_sort_key(pin: Pin) -> bool:
    keys = [each.value for _, each in pin.diff.new(ast.keyword) if each.arg == "key"]
    function = pin.sheet.function(pin.node)
    helper = function and not pin.sheet.predecessor(function) and function.name
    return any(each is pin.node or tip(each) == helper for each in within(keys, ast.expr))
