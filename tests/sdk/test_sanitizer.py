import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raebyes
from raebyes import MalformedCall, TruncatedCall, sanitize
from raebyes.sanitizer import tool_name

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)

TRAPS = [
    "<think>",
    "</think>",
    "<|end|>",
    "```json\n",
    "```",
    '{"a": 1}',
    "{b: 2}",
    '"}',
    "'",
    "\\",
    "\n",
    " ",
]
texts = st.lists(st.sampled_from([*TRAPS, "//", "/*", ",}"]) | st.text(max_size=3), max_size=4).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
calls = st.fixed_dictionaries(
    {"name": st.just("write_file"), "arguments": st.dictionaries(texts, values, max_size=2)}
)
leads = st.sampled_from(
    [
        "",
        "Use {} or [1] here, it's fine:\n```json\n",
        '<think>Perhaps {"name": "read_file"}, or {"a</think>',
        '<|channel|>analysis<|message|>Not {"a": 1}.<|end|><|start|>assistant<|channel|>final<|message|>',
    ]
)


def sloppy(value):
    """With single quotes, raw newlines, bare keys and trailing commas."""
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    if isinstance(value, dict):
        keys = {key: key if key.isidentifier() else sloppy(key) for key in value}
        return "{" + "".join(f"{keys[key]}: {sloppy(each)}, " for key, each in value.items()) + "}"
    return (
        "[" + "".join(f"{sloppy(each)}," for each in value) + "]" if isinstance(value, list) else repr(value)
    )


spellings = st.sampled_from(
    [json.dumps, sloppy, lambda value: json.dumps(value, indent=1, ensure_ascii=False)]
)


@quick
@given(values, st.sampled_from([None, 0, "\t"]), st.booleans(), st.sampled_from(["", " ", "\r\n"]))
def test_valid_json_is_kept_as_it_is(value, indent, plain, padding):
    text = padding + json.dumps(value, indent=indent, ensure_ascii=plain) + padding
    assert sanitize(text) == text


@quick
@given(calls, leads, spellings)
def test_every_proper_prefix_of_a_call_is_refused(call, lead, spell):
    text = lead + spell(call)
    for end in range(len(text)):
        with pytest.raises(TruncatedCall if end > len(lead) else MalformedCall):
            sanitize(text[:end])


@quick
@given(calls, leads, spellings, st.sampled_from(["", "\n```\nThat's all.", "<|call|>"]))
def test_a_repair_loses_no_character(call, lead, spell, trail):
    assert json.loads(sanitize(lead + spell(call) + trail)) == call


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('<THOUGHT>{"no": 1}</THOUGHT>{"a":  1.50}', '{"a":  1.50}'),
        ('So {"a": oops} it is.</think>{"a": 1}', '{"a": 1}'),
        ('<|start|>assistant to=f<|channel|>analysis<|message|>{"a": 1}<|call|>', '{"a": 1}'),
        ('{"a": 1<|end|>}', '{"a":1}'),
        ('I send {"a": 1}:\r\n```\r\n{"a": 1}\r\n```', '{"a": 1}'),
        ("```json\n[1, 2,]\n```", "[1,2]"),
        ("<think>Nothing is needed.</think>{}", "{}"),
        ('\ufeff{"é": 1}', '{"é": 1}'),
        ("[INFO] calls: [{a: 1}, {a: 1},]", '[{"a":1},{"a":1}]'),
        ("{a: 1e400, // it's big\n /* } */ b: None}", '{"a":1e400,"b":null}'),
        ('{"re": "\\d+\\u00e9\t\r\n"}', '{"re":"\\\\d+\\u00e9\\t\\r\\n"}'),
    ],
)
def test_what_a_model_meant(text, meant):
    assert sanitize(text) == meant


@pytest.mark.parametrize(
    "text",
    [
        '{the call: {"path": "a.py"}, "content": "cut',
        *("", "I will not.", "NaN", '{"a": NaN}', '{"a": }', '{"a"}', '{"a": 1 "b": 2}', '{"a": [1,, 2]}'),
        *('{"a": [1}]', '{"a": 1} {"a": 2}', '{"code": "say "hi" twice"}', '{"code": "f("} and the rest"}'),
        *('{"lines": ["a", ...]}', '{"a": 1} and then {"b": "cut', '{"a": "cut\n```', "[" * 100_000),
    ],
    ids=lambda text: text[:40],
)
def test_nothing_is_guessed(text):
    with pytest.raises(MalformedCall):
        sanitize(text)


def test_a_marker_comes_off_a_name():
    assert tool_name("open_file<|channel|>commentary") == tool_name("open_file") == "open_file"


def test_only_a_repair_needs_json_repair():
    code = "import raebyes; print(raebyes.sanitize('Here: {\"a\": 1}')); raebyes.sanitize('{a: 1}')"
    home = Path(raebyes.__file__).parents[1]
    done = subprocess.run([sys.executable, "-S", "-c", code], cwd=home, capture_output=True, text=True)
    assert done.stdout == '{"a": 1}\n'
    assert "pip install json-repair" in done.stderr
