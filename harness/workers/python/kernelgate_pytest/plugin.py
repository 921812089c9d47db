"""Takes over pytest's loop: a test runs when the gate asks for it, and waits in its fixture."""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from kernelgate_worker.channel import Channel, Message
from kernelgate_worker.following import Follower, leave_uncompiled

from .fixture import Benchmark, Job
from .leaves import Leaf, leaves_of
from .parts import within_reach
from .seeding import seed, seeded_on_import

_CHANNEL = 3
_NAMES = ("benchmark", "codspeed_benchmark")
# Other plug-ins' options that would skip the tests, move them elsewhere, or slow them down.
_OPTIONS = {
    "benchmark_skip": False,
    "codspeed": False,
    "cov_source": [],
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "timeout": 0,
    "reruns": 0,
    "maxfail": 0,
}


def _override(options: Any) -> None:
    for name, value in _OPTIONS.items():
        if hasattr(options, name):
            setattr(options, name, value)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    # Taken away, so that a pytest which a test starts is left alone.
    if number := os.environ.pop("KERNELGATE_SUITE_SEED", ""):
        _override(early_config.known_args_namespace)
        early_config.pluginmanager.register(Conductor(int(number)), "kernelgate")
        with seeded_on_import(int(number)):
            yield
    else:
        yield


class Conductor:
    def __init__(self, number: int) -> None:
        self._seed = number
        self._channel = Channel(_CHANNEL)
        self._root = Path.cwd()
        self._errors: list[str] = []
        self._request: Message = {}
        self._ending: Message = {}
        self._used = False
        self._function: Any = None
        self._test_file = ""
        orders = os.environ.pop("KERNELGATE_FOLLOW", "")
        self._follower = Follower(**json.loads(Path(orders).read_bytes())) if orders else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        _override(config.option)
        yield

    def pytest_configure(self, config: pytest.Config) -> None:
        for name in _NAMES:
            config.addinivalue_line("markers", f"{name}: settings of a benchmark")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        with seeded_on_import(self._seed):
            yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors.append(report.longreprtext)

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> Benchmark:
        return Benchmark(request.node, self._serve)

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: Benchmark) -> Benchmark:
        return benchmark

    def _is_benchmark(self, item: pytest.Item) -> bool:
        if any(name in getattr(item, "fixturenames", ()) for name in _NAMES):
            return True
        # pytest-codspeed times the whole of a test that has only the mark.
        if "pytest_codspeed" not in sys.modules or not any(map(item.get_closest_marker, _NAMES)):
            return False
        item.runtest = functools.partial(Benchmark(item, self._serve), item.runtest)  # type: ignore[method-assign]
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {item.nodeid: item for item in session.items if self._is_benchmark(item)}
        files = {name: os.path.relpath(item.path, self._root) for name, item in items.items()}
        # So that a later full collection is a benchmark's own doing, and not the import's.
        gc.collect()
        self._channel.send({"errors": "\n".join(self._errors), "files": files})
        imported = self._take_lines()
        while "test" in (request := self._receive()):
            ending = self._run(items.get(request["test"]), request)
            self._channel.send({**ending, "lines": [imported, self._take_lines()]})
        session._setupstate.teardown_exact(None)
        self._channel.send(_status())
        self._receive()
        return True

    def _take_lines(self) -> Message:
        if self._follower is None:
            return {}
        leave_uncompiled()
        return self._follower.take(self._function)

    def _receive(self) -> Message:
        if (request := self._channel.receive()) is None:
            os._exit(0)
        return request

    def _run(self, item: pytest.Item | None, request: Message) -> Message:
        if item is None:
            return {"status": "broken", "why": "is not collected in every run"}
        self._request, self._used, self._test_file = request, False, str(item.path)
        self._ending = {"status": "ran", "why": ""}
        # The next test is not known beforehand, so wider fixtures last until one has no use for them.
        item.session._setupstate.teardown_exact(item)
        seed(self._seed)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if self._ending["status"] == "ran" and not self._used:
            self._ending.update(status="skipped", why="it never uses its fixture")
        return self._ending

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        report = (yield).get_result()
        if report.passed or self._ending["status"] in ("wrong", "broken"):
            return
        error = call.excinfo.exconly().partition("\n")[0] if call.excinfo else ""
        if report.skipped:
            self._ending.update(status="skipped", why=error.removeprefix("Skipped: "))
            return
        checks = (AssertionError, pytest.fail.Exception)
        status = "wrong" if call.excinfo and call.excinfo.errisinstance(checks) else "broken"
        why = f"raises {error}" if call.excinfo else "was expected to fail"
        self._ending.update(status=status, why=why, log=report.longreprtext)

    def _serve(self, job: Job) -> None:
        self._used = True
        self._function = job.function if self._follower else None
        if calls := self._request.get("calls"):
            if job.rounds:
                calls = min(calls, (job.warmup_rounds + job.rounds) * job.iterations)
            watch = functools.partial(self._watch, job, {})
            for _ in range(calls):
                job.run(1, watch if self._request["compares"] else contextlib.nullcontext)
            return
        for _ in range(job.warmup_rounds if job.rounds else 1):
            job.run(job.iterations)
        self._channel.send({"most_blocks": job.rounds, "calls": job.iterations})
        while "release" not in (request := self._receive()):
            if "time" in request:
                ns, cost_ns = job.run(request["time"])
                self._channel.send({"ns": ns, "cost_ns": cost_ns})
            else:
                self._send(self._result_of(job, request), request)

    def _pause(self) -> Message:
        """A look at values is not held to the limit of a call."""
        self._channel.send({"pause": True})
        return self._receive()

    def _handed_to(self, job: Job, request: Message) -> list[Leaf]:
        handed = within_reach(job.function, job.args, job.kwargs, self._test_file)
        folders = request["folders"]
        return [leaf for name, value in handed.items() for leaf in leaves_of(name, value, folders)]

    @staticmethod
    def _result_of(job: Job, request: Message) -> list[Leaf]:
        return [] if job.result is None else leaves_of("result", job.result, request["folders"])

    @contextlib.contextmanager
    def _watch(self, job: Job, before: dict[str, tuple[str, str]]) -> Iterator[None]:
        if job.setup or not job.seconds:
            leaves = self._handed_to(job, self._pause())
            before.clear()
            before.update({leaf.path: (leaf.kind, leaf.text) for leaf in leaves})
            del leaves
            self._channel.send({})
            self._receive()
        yield
        request = self._pause()
        handed = self._handed_to(job, request)
        for leaf in handed:
            leaf.use = "read" if before.get(leaf.path) == (leaf.kind, leaf.text) else "written"
        self._send(self._result_of(job, request) + handed, request)
        self._receive()

    def _send(self, leaves: list[Leaf], request: Message) -> None:
        """Arrays go in a file, one after the other, as far as the gate has room for them."""
        room, described = request["room"], []
        with open(request["file"], "wb") as file:
            for leaf in leaves:
                sent = leaf.form == "array" and leaf.use != "read" and len(leaf.data) <= room
                if sent:
                    room -= file.write(leaf.data)
                described.append({**vars(leaf), "data": sent})
        self._channel.send({"leaves": described})


def _status() -> Message:
    modules = [(name, getattr(each, "__dict__", {})) for name, each in list(sys.modules.items())]
    files = [(name, inside.get("__file__")) for name, inside in modules if name != "__main__"]
    return {
        "python": platform.python_version(),
        "torch": str(getattr(sys.modules.get("torch"), "__version__", "")),
        "installations": [sys.prefix, sys.base_prefix],
        "modules": [(name, file) for name, file in files if isinstance(file, str)],
    }
