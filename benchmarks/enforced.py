"""The guard on 10 million floats, against NumPy's own `var` plus `isfinite().all()`. Exits 1 above 1.2."""

import sys
import time
from collections.abc import Callable

import numpy as np

import raebyes

ROUNDS, MOST = 9, 1.2


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def ratio(kind: str) -> float:
    field = np.random.default_rng(0).normal(size=10_000_000).astype(kind)
    guarded = raebyes.enforced("benchmark")(lambda: field)
    pairs = [
        (seconds(guarded), seconds(lambda: (field.var(), np.isfinite(field).all()))) for _ in range(ROUNDS)
    ]
    ours, numpy = map(min, zip(*pairs, strict=True))
    print(f"{kind}: guard {ours * 1000:.1f} ms, NumPy {numpy * 1000:.1f} ms, ratio {ours / numpy:.2f}")
    return ours / numpy


if __name__ == "__main__":
    sys.exit(max(map(ratio, ("float64", "float32"))) > MOST)
