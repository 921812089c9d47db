"""Stands in for the `benchmark` fixture of pytest-benchmark and pytest-codspeed."""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import pytest
from kernelgate_worker import values
from kernelgate_worker.parameters import parameters_of


def _finish_device_work() -> None:
    cuda = sys.modules.get("torch.cuda")
    if cuda is not None and cuda.is_initialized():
        cuda.synchronize()


def _finish_jax_work(value: Any) -> bool:
    """JAX gives its arrays before it has worked them out. False if the value holds none."""
    kind = getattr(sys.modules.get("jax"), "Array", None)
    if kind is None:
        return False
    if isinstance(value, kind):
        # One that was donated to a later call has no values left to wait for.
        if not value.is_deleted():
            value.block_until_ready()
        return True
    below = values.leaves(
        value, lambda part: None if isinstance(part, kind) else values.children(part)
    )
    return (
        sum(
            _finish_jax_work(leaf.value)
            for _, leaf in below
            if type(leaf) is values.Opaque and isinstance(leaf.value, kind)
        )
        > 0
    )


def _needs_arguments(function: Callable[..., Any]) -> bool:
    return any(
        each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        for each in parameters_of(function).values()
    )


class Job:
    """What a test asks to have timed."""

    def __init__(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs
        self.setup: Callable[[], Any] | None = None
        self.teardown: Callable[..., Any] | None = None
        # Set where the function may not bear more calls than its test asks for.
        self.rounds = self.warmup_rounds = 0
        self.iterations = 1
        self.pauses_gc = False
        # Until a result has shown that it holds nothing of JAX's.
        self._waits = True
        self.result: Any = None
        self.seconds: list[float] = []

    # The clock is bound here, since a test may put a frozen one in every module.
    def run(
        self,
        calls: int,
        watch: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
        clock: Callable[[], int] = time.perf_counter_ns,
    ) -> tuple[int, int]:
        """The nanoseconds inside the calls, and those with their set-up too.

        `watch` surrounds the calls, after any set-up and before any teardown.
        """
        collects = gc.isenabled()
        began, inside = clock(), 0
        at_once = 1 if self.setup else calls
        for _ in range(calls // at_once):
            if self.setup and (made := self.setup()) is not None:
                self.args, self.kwargs = made
            function, args, kwargs = self.function, self.args, self.kwargs
            self.result = None
            with watch():
                if self.pauses_gc:
                    gc.disable()
                try:
                    _finish_device_work()
                    if self._waits:
                        _finish_jax_work((args, kwargs))
                    start = clock()
                    for _ in itertools.repeat(None, at_once):
                        result = function(*args, **kwargs)
                        if self._waits:
                            self._waits = _finish_jax_work(result)
                    _finish_device_work()
                    inside += clock() - start
                finally:
                    if collects:
                        gc.enable()
                self.result = result
            if self.teardown:
                self.teardown(*args, **kwargs)
        self.seconds.append(max(inside, 1) / calls / 1e9)
        return inside, clock() - began


class Stats:
    """Answers to `stats.stats.mean` and to `stats["mean"]`."""

    def __init__(self, data: list[float]) -> None:
        self.stats, self.data, self.sorted_data = self, data, sorted(data)
        self.min, self.max, self.total, self.rounds = min(data), max(data), sum(data), len(data)
        self.mean, self.median = statistics.fmean(data), statistics.median(data)
        self.stddev = statistics.stdev(data) if len(data) > 1 else 0.0
        self.q1, self.q3 = self.sorted_data[len(data) // 4], self.sorted_data[len(data) * 3 // 4]
        self.iqr, self.ops, self.iterations = self.q3 - self.q1, 1 / self.mean, 1

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name, default)


class Benchmark:
    enabled, disabled, skipped, has_error = True, False, False, False

    def __init__(self, item: pytest.Item, serve: Callable[[Job], None]) -> None:
        mark = item.get_closest_marker("benchmark")
        options = mark.kwargs if mark else {}
        callspec = getattr(item, "callspec", None)
        self.name, self.fullname, self.group = item.name, item.nodeid, options.get("group")
        self.param: str | None = callspec.id if callspec else None
        self.params: dict[str, Any] | None = callspec.params if callspec else None
        self.extra_info: dict[str, Any] = {}
        self.stats: Stats | None = None
        self._pauses_gc = options.get(
            "disable_gc", item.config.getoption("benchmark_disable_gc", False)
        )
        self._serve = serve

    # pytest-benchmark refuses a fixture that is not an instance of its own class.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return getattr(sys.modules.get("pytest_benchmark.fixture"), "BenchmarkFixture", Benchmark)

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self._hand_over(Job(function, args, kwargs))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: dict[str, Any] | None = None,
        setup: Callable[..., Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        job = Job(target, args, kwargs or {})
        job.teardown = teardown
        if setup is None:
            job.rounds, job.warmup_rounds, job.iterations = rounds, warmup_rounds, iterations
        elif (args or kwargs) and _needs_arguments(setup):
            # As pytest-codspeed calls it. pytest-benchmark passes none.
            job.setup = functools.partial(setup, *args, **job.kwargs)
        else:
            job.setup = setup
        return self._hand_over(job)

    def _hand_over(self, job: Job) -> Any:
        if self.stats is not None:
            raise RuntimeError("the benchmark fixture can be used only once in a test")
        if inspect.iscoroutinefunction(job.function):
            raise TypeError("a coroutine function does nothing when called; time one that runs it")
        job.pauses_gc = self._pauses_gc
        self._serve(job)
        self.stats = Stats(job.seconds)
        return job.result
