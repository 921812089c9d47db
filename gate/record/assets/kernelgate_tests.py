"""A pytest plugin: runs the tests that the gate asks for, and notes which functions each one runs."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from typing import Any

import pytest
from kernelgate_forms import write
from kernelgate_observer import TEST_VARIABLE, observer, seed_all

_HERE = os.path.dirname(__file__)
_PLAN = observer.settings["tests"]
_SPARED_FILES = set(_PLAN["spared_files"])
_outcomes: set[str] = set()


def _file_of(path: Any) -> str:
    return os.path.relpath(os.path.realpath(str(path)), str(observer.settings["root"]))


def _seed_for(name: str) -> None:
    """Then a test gets the same values whichever others run."""
    seed_all(zlib.crc32(name.encode(errors="replace")))


def pytest_configure(config: Any) -> None:
    """A test that is broken on base is no reason to miss the others' calls."""
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0


def pytest_ignore_collect(collection_path: Any) -> bool | None:
    return _file_of(collection_path) in _SPARED_FILES or None


def pytest_collectstart(collector: Any) -> None:
    _seed_for(collector.nodeid)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    spared, known = set(_PLAN["spared"]), set(_PLAN["first"])
    likely = {file: rank for rank, file in enumerate(_PLAN["likely_files"])}
    files = {item.nodeid: _file_of(item.path) for item in items}
    items[:] = sorted(
        (item for item in items if item.nodeid not in spared),
        key=lambda item: (item.nodeid not in known, likely.get(files[item.nodeid], len(likely))),
    )
    write(
        {"due": {item.nodeid: files[item.nodeid] for item in items}, "files": [*{*files.values()}]}
    )
    with open(os.path.join(_HERE, "due"), "wb") as file:
        file.write(b"." * len(items))


def pytest_runtest_logreport(report: Any) -> None:
    _outcomes.add(report.outcome)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    os.environ[TEST_VARIABLE] = item.nodeid
    observer.ran.clear()
    _outcomes.clear()
    _seed_for(item.nodeid)
    yield
    observer.note_test(item.nodeid, "passed" if _outcomes == {"passed"} else "ended")
    with open(os.path.join(_HERE, "done"), "ab") as file:
        file.write(b".")
