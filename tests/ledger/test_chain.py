"""The chain's format, with no files."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from raebyes import RaebyesError
from raebyesd.ledger import chain
from raebyesd.ledger.chain import ANTIBODIES, Record

seeded = settings(derandomize=True, deadline=None, max_examples=60)
TEXTS = st.lists(st.text(min_size=1, max_size=6), unique=True, max_size=5)


def grown(texts, start=()):
    records = list(start)
    for text in texts:
        records.append(chain.linked(ANTIBODIES, records, Record(by="person", text=text)))
    return records


def fault_after(tamper):
    data = json.loads(chain.render(grown("abc")))
    tamper(data["entries"])
    return chain.parse(ANTIBODIES, json.dumps(data).encode()).fault


@pytest.mark.parametrize(
    ("tamper", "link", "words"),
    [
        (lambda rows: rows[1].update(text="x"), "ABY-0002", "altered"),
        (lambda rows: rows[1].update(extra="x"), "ABY-0002", "altered"),
        (lambda rows: rows.insert(0, 7), "ABY-0001", "altered"),
        (lambda rows: rows.pop(1), "ABY-0002", "missing"),
        (lambda rows: rows.reverse(), "ABY-0001", "missing"),
        (lambda rows: rows.pop(), "ABY-0003", "cut off"),
        (lambda rows: rows.clear(), "ABY-0001", "cut off"),
    ],
)
def test_the_first_broken_link_is_named(tamper, link, words):
    fault = fault_after(tamper)
    assert fault.link == link
    assert words in fault.message


def test_a_record_with_a_fresh_hash_breaks_the_next_link():
    first, _, third = grown("abc")
    content = chain.render([*grown("x", [first]), third])
    assert chain.parse(ANTIBODIES, content).fault.link == "ABY-0003"


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"{}", b"\xff", b'{"version": "1"}', b'{"version":1,"head":"","entries":3}', b"[" * 9999],
)
def test_what_is_no_ledger_is_a_fault(content):
    message = chain.parse(ANTIBODIES, content).fault.message
    assert "not a ledger" in message and "Error(" not in message


def test_a_newer_version_is_refused():
    with pytest.raises(RaebyesError, match="newer"):
        chain.parse(ANTIBODIES, b'{"version": 2}')


def test_a_file_as_windows_saves_it_is_intact():
    records = grown(["café\nau lait", "caf\udce9.py"])
    content = b"\xef\xbb\xbf" + chain.render(records).replace(b"\n", b"\r\n")
    assert chain.parse(ANTIBODIES, content) == chain.Reading(tuple(records))


def test_a_retirement_follows_its_record_through_a_merge():
    ours, theirs = grown(["ours"]), grown(["theirs"])
    theirs.append(chain.linked(ANTIBODIES, theirs, Record(by="person", text="no", supersedes=theirs[0].key)))
    whole = chain.united(ANTIBODIES, [*ours, *theirs])
    assert [each.text for each in chain.standing(whole)] == ["ours", "no"]


@seeded
@given(TEXTS, TEXTS, TEXTS)
def test_uniting_keeps_our_ids_and_every_record_once(shared, mine, other):
    base = grown(shared)
    ours, theirs = (grown([text for text in side if text not in shared], base) for side in (mine, other))
    whole = chain.united(ANTIBODIES, [*ours, *theirs])
    assert chain.parse(ANTIBODIES, chain.render(whole)) == chain.Reading(tuple(whole))
    assert whole[: len(ours)] == ours
    assert sorted(each.text for each in whole) == sorted({*shared, *mine, *other})
    assert chain.united(ANTIBODIES, [*whole, *theirs]) == whole


@seeded
@given(
    st.integers(0, 2),
    st.sampled_from(["text", "time", "path", "id", "was", "previous", "hash", "supersedes"]),
)
def test_no_field_can_change_unseen(index, field):
    records = grown("abc")
    records[index] = replace(records[index], **{field: "other"})
    assert chain.parse(ANTIBODIES, chain.render(records)).fault.link == ANTIBODIES.id(index + 1)
