"""What of its tree a kernel uses. A worker that traces is never timed or judged."""

from __future__ import annotations

import contextlib
import cProfile
import functools
import os
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType, FunctionType
from typing import Any

from .channel import Message
from .framework import framework
from .mentions import (
    Holdings,
    Mentions,
    Place,
    attributes_of,
    named_in,
    passed_on_in,
    place_of,
    steps_of,
)
from .outlines import Outline

_STARTS_A_PROGRAM = (
    "subprocess.Popen",
    "os.system",
    "os.posix_spawn",
    "os.fork",
    "os.exec",
    "os.spawn",
)
_STANDARD = getattr(sys, "stdlib_module_names", ("os", "subprocess", "multiprocessing"))


class Tracer:
    def __init__(self, root: str, changed: list[str]) -> None:
        self._root = os.path.realpath(root) + os.sep
        self._changed = set(changed)
        self._relative = functools.cache(self._relative_to_root)
        self._outlines: dict[str, Outline] = {}
        # By id, since code objects of different files may be equal.
        self._imported: dict[int, CodeType] = {}
        self._called: dict[int, CodeType] = {}
        # Functions whose code something asked for, as a compiler does.
        self._read: set[FunctionType] = set()
        self._opened: set[str] = set()
        self._runs_programs = False
        self._phase = ""
        sys.addaudithook(self._hear)
        # Before Python 3.12 the profiler sees only its own thread.
        threading.setprofile(self._see_thread)

    @contextlib.contextmanager
    def listening(self, importing: bool) -> Iterator[None]:
        profile = cProfile.Profile()
        self._phase = "import" if importing else "call"
        with framework.in_this_thread(), profile:
            yield
        self._phase = ""
        for entry in profile.getstats():
            code = entry.code
            if isinstance(code, CodeType) and self._relative(code.co_filename):
                at_import = importing or code.co_name == "<module>"
                (self._imported if at_import else self._called)[id(code)] = code
        # Here, so that forks need not do it again.
        for file in (self._changed & self._sources()) - self._outlines.keys():
            self._outlines[file] = Outline(self._root + file)

    def usage(self, kernel: Any, compiled: bool) -> Message:
        """With `compiled`, also what the import may have handed to a compiler."""
        held = Holdings(self._is_ours).codes
        used = self._mentions(kernel, compiled, held)
        places = used.codes | set(map(place_of, self._imported.values()))
        # The users of a function that a wrapper holds can be found.
        places |= {place_of(function.__code__) for function in list(self._read)} - held
        lines: dict[str, set[int]] = {}
        for file, line in places:
            lines.setdefault(self._relative(file), set()).add(line)
        return {
            "sources": sorted(self._sources()),
            "opened": sorted(self._opened - {""}),
            "open_ended": self._runs_programs or used.is_open_ended,
            "opens_files": used.opens_files,
            "outlines": {
                file: {
                    "frame": outline.frame,
                    "used": [
                        (each.name, each.digest)
                        for each in outline.functions
                        if (compiled and each.decorated)
                        or not lines.get(file, set()).isdisjoint(each.lines)
                    ],
                }
                for file, outline in self._outlines.items()
            },
        }

    def _mentions(self, kernel: Any, compiled: bool, held: set[Place]) -> Mentions:
        codes = [*self._called.values(), *(self._imported.values() if compiled else ())]
        # A thread that the import started goes on beside every call.
        for top in sys._current_frames().values():
            running = (frame.f_code for frame, _ in traceback.walk_stack(top))
            codes += (code for code in running if self._is_ours(code.co_filename))
        spaces = map(attributes_of, list(sys.modules.values()))
        variables = {str(space.get("__file__")): space for space in spaces}
        used = Mentions(self._is_ours)
        used.of_object(kernel)
        for code in codes:
            used.of_code(code, variables.get(code.co_filename, {}))
        # A library may hold the object whose method it has called, and call another later.
        for kind in used.our_classes():
            methods = (each for each in vars(kind).values() if type(each) is FunctionType)
            if any(id(method.__code__) in self._called for method in methods):
                used.of_object(kind)
        # What the import passed on, and the project does not hold, lies in a library's table.
        passed_on = self._passed_on(variables)
        for code in passed_on:
            if place_of(code) not in held:
                used.of_code(code, variables.get(code.co_filename, {}))
        if used.follow().dispatches:
            for code in passed_on:
                used.of_code(code, variables.get(code.co_filename, {}))
        return used.follow()

    def _passed_on(self, variables: Mapping[str, Mapping[str, Any]]) -> list[CodeType]:
        """The functions that the import made or named without running them."""
        codes: list[CodeType] = []
        for code in self._imported.values():
            named = named_in(steps_of(code), variables.get(code.co_filename, {}))
            codes += (value.__code__ for _, value in named if type(value) is FunctionType)
            codes += passed_on_in(code)
        return [c for c in codes if id(c) not in self._imported and self._is_ours(c.co_filename)]

    def _sources(self) -> set[str]:
        codes = self._imported.values()
        return {self._relative(code.co_filename) for code in codes if code.co_name == "<module>"}

    def _is_ours(self, file: str) -> bool:
        return bool(self._relative(file))

    def _relative_to_root(self, file: str) -> str:
        """Empty for what lies outside the tree."""
        path = os.path.realpath(file) if os.path.isabs(file) else ""
        return path[len(self._root) :] if path.startswith(self._root) else ""

    def _see_thread(self, frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and self._is_ours(frame.f_code.co_filename):
            self._called[id(frame.f_code)] = frame.f_code

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._phase:
            return
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            self._opened.add(self._relative(os.path.abspath(os.fsdecode(arguments[0]))))
        elif event == "object.__getattr__" and type(arguments[0]) is FunctionType:
            if arguments[1] == "__code__":
                self._read.add(arguments[0])
        elif event in _STARTS_A_PROGRAM and self._phase == "call":
            # A library's own programs, such as a compiler, run none of the project.
            frame: FrameType | None = sys._getframe(1)
            while frame and frame.f_globals.get("__name__", "").split(".")[0] in _STANDARD:
                frame = frame.f_back
            self._runs_programs |= frame is None or self._is_ours(frame.f_code.co_filename)
