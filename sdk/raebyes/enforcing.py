"""`@raebyes.enforced`."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar, cast

from raebyes import judging, spasm, spread, walk
from raebyes.judging import Breach
from raebyes.spasm import Mode

Function = TypeVar("Function", bound="Callable[..., Any] | classmethod[Any, Any, Any]")
Invariant = Callable[[Any], object]


@dataclass(frozen=True)
class _Contract:
    id: str
    milliseconds: float
    min_variance: float
    mode: Mode
    invariants: tuple[Invariant, ...]
    fields: tuple[str, ...] | None
    exempt: tuple[str, ...]


def enforced(
    id: str,
    min_execution_time_ms: float = 0,
    min_variance: float = judging.MIN_VARIANCE,
    mode: Mode = "FATAL_SPASM",
    invariants: Iterable[Invariant] = (),
    *,
    fields: Iterable[str] | None = None,
    exempt: Iterable[str] = (),
) -> Callable[[Function], Function]:
    """Reject a result that holds a NaN, an infinity or a flat array, came too fast, or fails an invariant.

    `mode` is "FATAL_SPASM", which ends the process with exit code 137, "RAISE" or "WARN". `fields` and
    `exempt` are those of `raebyes.variance`. Of a generator, each item is judged, and the time at its end.
    """
    if not isinstance(id, str) or not id.strip():
        raise ValueError(f'enforced needs an id, as in @enforced("heat"), and got {id!r}')
    if mode not in spasm.MODES:
        raise ValueError(f"mode must be one of {', '.join(spasm.MODES)}, and not {mode!r}")
    judging.require_limit("min_execution_time_ms", min_execution_time_ms)
    judging.require_limit("min_variance", min_variance)
    tests = tuple(invariants) if isinstance(invariants, Iterable) else (invariants,)
    if not all(callable(each) and not inspect.iscoroutinefunction(each) for each in tests):
        raise ValueError(f"invariants must list plain functions of the result, and not {invariants!r}")
    named = None if fields is None else judging.names("fields", fields)
    spared = judging.names("exempt", exempt)
    contract = _Contract(id, min_execution_time_ms, min_variance, mode, tests, named, spared)

    def decorate(function: Function) -> Function:
        return cast(Function, _wrapped(function, contract))

    return decorate


def _wrapped(function: Any, contract: _Contract) -> Any:
    """The wrapper is of the function's own kind, since frameworks look at that."""
    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(_wrapped(function.__func__, contract))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"enforced goes on a function or a method, and not on {function!r}")

    def plain(*args: Any, **kwargs: Any) -> Any:
        call = _Call(contract)
        result = call.timed(lambda: function(*args, **kwargs))
        if inspect.iscoroutine(result):
            return _awaited(lambda: result, call)
        if inspect.isasyncgen(result):
            return _streaming(lambda: result, lambda: call)()
        return _iterated(result, call) if inspect.isgenerator(result) else call.returned(result)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await _awaited(lambda: function(*args, **kwargs), _Call(contract))

    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from _iterated(function(*args, **kwargs), _Call(contract)))

    wrappers: dict[Callable[[Any], bool], Callable[..., Any]] = {
        inspect.iscoroutinefunction: coroutine,
        inspect.isgeneratorfunction: generator,
        inspect.isasyncgenfunction: _streaming(function, lambda: _Call(contract)),
    }
    return functools.wraps(function)(next((each for fits, each in wrappers.items() if fits(function)), plain))


class _Call:
    """One call. Its clock runs only while the function does: not for the guard, nor for a consumer."""

    def __init__(self, contract: _Contract) -> None:
        self._contract = contract
        self._seconds = 0.0
        self._items = 0
        self._traced = False

    def timed(self, work: Callable[[], Any]) -> Any:
        start = perf_counter()
        try:
            return work()
        finally:
            self._seconds += perf_counter() - start

    async def awaited(self, work: Callable[[], Awaitable[Any]]) -> Any:
        start = perf_counter()
        try:
            return await work()
        finally:
            self._seconds += perf_counter() - start

    def returned(self, result: Any) -> Any:
        self._react([*self._faults(result, "result"), *self._haste()])
        return result

    def yielded(self, item: Any) -> Any:
        self._items += 1
        self._react(self._faults(item, f"result[{self._items - 1}]"))
        return item

    def exhausted(self, result: Any = None) -> Any:
        """The invariants and the names of fields are about the items, and not about what is returned."""
        self._react([*judging.variance(result, 0).breaches, *self._haste()])
        return result

    def _faults(self, value: Any, name: str) -> list[Breach]:
        contract = self._contract
        if contract.milliseconds:
            self._wait_for_devices(value)
        report = judging.variance(
            value, contract.min_variance, fields=contract.fields, exempt=contract.exempt, name=name
        )
        self._traced |= bool(report.abstract)
        return [*report.breaches, *(() if report.abstract else _broken(contract.invariants, value, name))]

    def _wait_for_devices(self, value: Any) -> None:
        start = end = perf_counter()
        if "jax" in sys.modules or "torch" in sys.modules:
            for _, leaf in walk.leaves(value):
                if not spread.is_abstract(leaf) and spread.wait_for(leaf):
                    end = perf_counter()
        self._seconds += end - start

    def _haste(self) -> list[Breach]:
        return [] if self._traced else judging.haste(self._seconds * 1000, self._contract.milliseconds)

    def _react(self, breaches: list[Breach]) -> None:
        if breaches:
            spasm.react(self._contract.id, self._contract.mode, breaches)


def _broken(invariants: Iterable[Invariant], value: Any, name: str) -> Iterator[Breach]:
    for place, invariant in enumerate(invariants):
        try:
            answer = invariant(value)
            if answer:
                continue
            outcome = f"gave {answer!r}"
        except (Exception, SystemExit) as error:
            outcome = f"raised {type(error).__name__}: {error}"
        title = getattr(invariant, "__name__", "")
        label = f"invariants[{place}]" + (f" ({title})" if title.isidentifier() else "")
        yield Breach(judging.ERR_BROKEN_INVARIANT, name, f"{name} fails {label}, which {outcome[:200]}.")


async def _awaited(work: Callable[[], Awaitable[Any]], call: _Call) -> Any:
    return call.returned(await call.awaited(work))


def _iterated(inner: Generator[Any, Any, Any], call: _Call) -> Generator[Any, Any, Any]:
    step = functools.partial(inner.send, None)
    try:
        while True:
            try:
                item = call.timed(step)
            except StopIteration as end:
                return call.exhausted(end.value)
            call.yielded(item)
            try:
                step = functools.partial(inner.send, (yield item))
            except GeneratorExit:
                raise
            except BaseException as error:
                step = functools.partial(inner.throw, error)
    finally:
        inner.close()


def _streaming(
    function: Callable[..., AsyncGenerator[Any, Any]], begin: Callable[[], _Call]
) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def stream(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner, call = function(*args, **kwargs), begin()
        step = functools.partial(inner.asend, None)
        try:
            while True:
                try:
                    item = await call.awaited(step)
                except StopAsyncIteration:
                    call.exhausted()
                    return
                call.yielded(item)
                try:
                    step = functools.partial(inner.asend, (yield item))
                except GeneratorExit:
                    raise
                except BaseException as error:
                    step = functools.partial(inner.athrow, error)
        finally:
            await inner.aclose()

    return stream
