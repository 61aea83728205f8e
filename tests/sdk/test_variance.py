import argparse
import dataclasses
import importlib
import json
import math
import re
import statistics
import subprocess
import sys
from collections import namedtuple
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

import raebyes

VECTORS = json.loads(
    re.sub(r'"(NaN|-?Infinity)"', r"\1", Path(__file__).with_name("vectors.json").read_text())
)
FLAT, NAN = "ERR_ZERO_VARIANCE", "ERR_NOT_FINITE"


class Solution:
    def __init__(self, u):
        self.u, self.whole, self._best = u, self, math.inf


class Slotted:
    __slots__ = ("u", "unset")

    def __init__(self, u):
        self.u = u


def faults(value, **options):
    return [(each.code, each.path) for each in raebyes.variance(value, **options).breaches]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda each: str(each["value"]))
def test_the_vectors(vector):
    options = {name: vector[name] for name in ("fields", "exempt") if name in vector}
    report = raebyes.variance(vector["value"], vector.get("minVariance", 1e-4), **options)
    assert [[each.code, each.path] for each in report.breaches] == vector.get("breaches", [])
    assert report.variances == pytest.approx(vector.get("variances", report.variances))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1e9 + np.arange(100) / 10, None),
        (np.full(1000, 1e6 + 0.1, np.float32), (FLAT, "result")),
        (np.array([60000, -60000], np.float16), None),
        (2**62 + np.arange(3), None),
        (np.array([-128, 127], np.int8), None),
        (np.array([1 + 1j, 1 - 1j]), None),
        (np.ones(3, complex), (FLAT, "result")),
        (
            {
                "flags": np.ones(3, bool),
                "empty": np.ones((0, 3)),
                "scalar": np.array(3),
                "s": np.array(["a"] * 2),
            },
            None,
        ),
        (np.array(math.inf), (NAN, "result")),
        (np.array([[1, 2], [math.nan, 4]]).T, (NAN, "result[0][1]")),
        (np.ma.masked_invalid([1, math.nan, 2]), None),
        (np.ma.array([9, 1, math.inf], mask=[1, 0, 0]), (NAN, "result[2]")),
        (np.array([1, 1.0], object), (FLAT, "result")),
        (np.array([(1, 0), (2, 0)], [("a", "f8"), ("b", "f8")]), (FLAT, "result.b")),
        (sparse.identity(100_000, format="csr"), None),
        (sparse.csr_matrix((3, 3)), (FLAT, "result")),
        (sparse.csc_matrix([[0, math.nan], [1, 0]]), (NAN, "result[0][1]")),
        (pd.DataFrame({"t": [1, 2], "u": [3.0, 3.0], "name": ["a", "a"]}), (FLAT, "result.u")),
        (pd.Series([1, None, 3], dtype="Int64"), (NAN, "result[1]")),
        (pd.Series([1, math.nan]), (NAN, "result[1]")),
        (([0, 0], [1, 2]), (FLAT, "result[0]")),
        (namedtuple("Shape", "rows columns")(3, 3), None),
        (dataclasses.make_dataclass("Run", ["u"])([1, Decimal("NaN")]), (NAN, "result.u[1]")),
        ([10**400, 10**400 + 1], None),
        ((0.31, 0.32), None),
        ((0.31, math.nan), (NAN, "result[1]")),
        ((0.5, 0.5, 0.5), (FLAT, "result")),
        ([(1, 1), (1, 1)], (FLAT, "result")),
        (Solution(np.ones(3)), (FLAT, "result.u")),
        ({"runs": [Solution(Slotted([1, math.nan]))]}, (NAN, "result.runs[0].u.u[1]")),
        (Solution([1, 2]), None),
        (Solution(optimize.Bounds([0, 0], [math.inf] * 2)), None),
        (argparse.Namespace(limit=math.inf), None),
    ],
)
def test_kinds_of_value(value, expected):
    assert faults(value) == ([expected] if expected else [])


def test_cycles_depth_and_an_array_that_is_exempt_under_one_name_only():
    flat, ring = [1, 1], []
    ring += [ring, ring]
    deep = {"spare": flat, "ring": ring, "u": flat}
    assert faults(deep, exempt=["spare"]) == [(FLAT, "result.u")]
    for _ in range(3000):
        deep = {"d": deep}
    assert faults(deep) == [(FLAT, f"result{'.d' * 3000}.spare")]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(-100, 100), min_size=2), st.sampled_from([0, 1e9, -1e15]))
def test_the_figure_is_the_exact_variance_at_any_offset(values, offset):
    values = [each + offset for each in values]
    for form in (values, np.array(values)):
        assert raebyes.variance(form).variances["result"] == pytest.approx(statistics.pvariance(values))


def needs(name):
    return pytest.mark.skipif(not find_spec(name), reason=f"{name} is not installed")


@needs("torch")
def test_torch():
    torch = importlib.import_module("torch")
    ramp = torch.arange(100, dtype=torch.float64, requires_grad=True) / 10
    fine = [1e9 + ramp, ramp.half(), ramp * 1j, 2**62 + torch.arange(3), torch.ones(3).bool(), torch.ones(0)]
    assert faults([*fine, torch.eye(300).to_sparse_csr(), torch.ones(3, device="meta")]) == []
    assert faults({"u": torch.full((999,), 1e6 + 0.1), "n": torch.tensor(4)}) == [(FLAT, "result.u")]
    assert faults({"a": [torch.tensor([[1, math.nan]]).bfloat16()]}) == [(NAN, "result.a[0][0][1]")]
    assert torch.vmap(raebyes.enforced("row", mode="RAISE")(torch.sin))(torch.eye(2)).shape == (2, 2)


@needs("torch")
@pytest.mark.parametrize("result", ["{'u': torch.ones(9), 'n': 4}", "[{'u': torch.tensor([1, torch.nan])}]"])
def test_a_tensor_ends_the_process(result, tmp_path):
    code = f"import raebyes, torch; raebyes.enforced('heat')(lambda: {result})()"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 137


@needs("jax")
def test_jax(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    jax = importlib.import_module("jax")
    jnp = jax.numpy
    assert (
        faults([jnp.arange(3), jnp.arange(3.0).astype("bfloat16"), jax.random.key(0), jnp.ones(2, bool)])
        == []
    )
    assert faults((jnp.full(999, 1e6 + 0.1), jnp.array([1, math.nan]))) == [
        (FLAT, "result[0]"),
        (NAN, "result[1][1]"),
    ]
    guard = raebyes.enforced("sine", 1e6, mode="RAISE", invariants=[lambda u: u[0] > 5])
    assert jax.jit(guard(jnp.sin))(jnp.ones(3)).shape == (3,)
    with pytest.raises(raebyes.EnforcedError, match="ERR_TOO_FAST"):
        guard(jax.jit(jnp.sin))(jnp.ones(3))
