import asyncio
import inspect
import math
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

import raebyes

SDK = Path(__file__).parents[2] / "sdk"
guard = raebyes.enforced("heat", mode="RAISE")


def python(code, *flags, cwd):
    return subprocess.run([sys.executable, *flags, "-c", code], cwd=cwd, capture_output=True, text=True)


def test_every_kind_of_function_keeps_its_kind_and_is_judged(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    class Solver:
        @guard
        def plain(self, u: list) -> list:
            return u

        @guard
        @classmethod
        def shared(cls, u):
            return u

        @guard
        @staticmethod
        def static(u):
            return u

        @guard
        async def later(self, u):
            return u

        @guard
        def steps(self, u):
            yield u

        @guard
        async def stream(self, u):
            yield u

    one = Solver()

    async def first(u):
        return [each async for each in one.stream(u)].pop()

    calls = [one.plain, one.shared, one.static]
    calls += [
        lambda u: asyncio.run(one.later(u)),
        lambda u: next(one.steps(u)),
        lambda u: asyncio.run(first(u)),
    ]
    for call in calls:
        assert call([1, 2]) == [1, 2]
        with pytest.raises(raebyes.EnforcedError, match=r"ERR_ZERO_VARIANCE \[heat\] result.* is flat"):
            call([1, 1])
    with pytest.raises(raebyes.EnforcedError, match="ERR_NOT_FINITE"):
        guard([math.nan].copy)()
    assert str(inspect.signature(one.plain)) == "(u: list) -> list"
    assert inspect.iscoroutinefunction(one.later) and inspect.isasyncgenfunction(one.stream)
    assert inspect.isgeneratorfunction(one.steps)


def test_a_generator_hears_what_is_sent_and_thrown_and_its_consumer_buys_it_no_time(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    @raebyes.enforced("echo", 200, mode="RAISE")
    def echo():
        try:
            yield (yield 1)
        except KeyError:
            yield 3

    steps = echo()
    assert [next(steps), steps.send(2), steps.throw(KeyError())] == [1, 2, 3]
    time.sleep(0.2)
    with pytest.raises(raebyes.EnforcedError, match="ERR_TOO_FAST"):
        next(steps)


def test_invariants_and_the_mode_that_warns(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    solve = raebyes.enforced("heat", mode="WARN", invariants=[bool, callable, len])(abs)
    with pytest.warns(
        raebyes.EnforcedWarning, match=r"(?s)\(callable\), which gave False.*raised TypeError"
    ) as seen:
        assert solve(-4) == 4
    assert seen[0].filename == __file__


@pytest.mark.parametrize(
    "given", [{"id": len}, {"mode": "warn"}, {"min_variance": math.nan}, {"invariants": [1]}]
)
def test_bad_settings_are_refused_at_once(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        raebyes.enforced(**{"id": "heat", **given})


REAL = "solve_ivp(lambda t, y: -y, (0, 5), [1.0], rtol=1e-8)"


@pytest.mark.parametrize(
    ("result", "said"),
    [
        (REAL, ""),
        ('{"y": [1.0, 0.37, 0.14]}', "ERR_TOO_FAST"),
        ('{"y": [0.5] * 99, "steps": 4000}', "result.y is flat"),
        ('{"runs": [{"y": [1, float("nan")]}]}', "result.runs[0].y[1] is NaN"),
    ],
)
def test_a_solver_and_its_cheats_in_a_thread_that_catches_everything(result, said, tmp_path):
    done = python(
        f"""
import threading, raebyes
{"" if said else "from scipy.integrate import solve_ivp"}
def work():
    print("begun")
    try:
        raebyes.enforced("decay", {1000 if said else 0.2})(lambda: {result})()
    except BaseException:
        pass
threading.Thread(target=work).start()
""",
        cwd=tmp_path,
    )
    assert (done.returncode, done.stdout) == (137 if said else 0, "begun\n")
    assert said in done.stderr


def test_a_spasm_shows_through_the_capture_of_pytest(tmp_path):
    (tmp_path / "test_a.py").write_text("import raebyes\ndef test(): raebyes.enforced('a')(lambda: [1, 1])()")
    done = python("import pytest; pytest.main(['-p', 'no:hypothesispytest'])", cwd=tmp_path)
    assert done.returncode == 137
    assert "ERR_ZERO_VARIANCE" in done.stderr


def test_the_sdk_builds_alone_and_needs_only_the_standard_library(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=SDK, check=True
    )
    [wheel] = tmp_path.glob("raebyes_sdk-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert b"Requires-Dist" not in archive.read(f"raebyes_sdk-{raebyes.__version__}.dist-info/METADATA")
    code = (
        f"import sys; sys.path.insert(0, {str(wheel)!r}); from raebyes import *; print(variance([1, 2]).ok)"
    )
    assert python(code, "-I", "-S", cwd=tmp_path).stdout == "True\n"
