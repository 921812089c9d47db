"""What of its tree a kernel uses. A worker that traces is never timed or judged."""

from __future__ import annotations

import contextlib
import cProfile
import functools
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

import torch

from .channel import Message
from .mentions import Mentions, attributes_of, place_of
from .outlines import Outline

_STARTS_A_PROGRAM = (
    "subprocess.Popen",
    "os.system",
    "os.posix_spawn",
    "os.fork",
    "os.exec",
    "os.spawn",
)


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

    @contextlib.contextmanager
    def listening(self, importing: bool) -> Iterator[None]:
        profile = cProfile.Profile()
        self._phase = "import" if importing else "call"
        # A GPU's backward pass would run in a thread that the profiler does not see.
        with torch.autograd.set_multithreading_enabled(False), profile:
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
        used = self._mentions(kernel, compiled)
        places = used.codes | set(map(place_of, self._imported.values()))
        for function in self._read:
            place = place_of(function.__code__)
            if self._relative(place[0]) in self._outlines and not self._is_wrapped(function, place):
                places.add(place)
        lines: dict[str, set[int]] = {}
        for file, line in places:
            lines.setdefault(self._relative(file), set()).add(line)
        return {
            "sources": sorted(self._sources()),
            "opened": sorted(self._opened - {""}),
            "imports": sorted(used.imports),
            "runs_programs": self._runs_programs,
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

    def _mentions(self, kernel: Any, compiled: bool) -> Mentions:
        codes = [*self._called.values(), *(self._imported.values() if compiled else ())]
        spaces = map(attributes_of, list(sys.modules.values()))
        variables = {str(space.get("__file__")): space for space in spaces}
        used = Mentions(self._is_ours)
        used.of_object(kernel)
        for code in codes:
            used.of_code(code, variables.get(code.co_filename, {}))
        return used.follow()

    def _is_wrapped(self, function: FunctionType, place: tuple[str, int]) -> bool:
        """Whether its name stands for a wrapper that holds it, so that its users can be found."""
        wrapper = function.__globals__.get(function.__name__, function)
        if wrapper is function:
            return False
        held = Mentions(self._is_ours)
        held.of_object(wrapper)
        return place in held.follow().codes

    def _sources(self) -> set[str]:
        codes = self._imported.values()
        return {self._relative(code.co_filename) for code in codes if code.co_name == "<module>"}

    def _is_ours(self, file: str) -> bool:
        return bool(self._relative(file))

    def _relative_to_root(self, file: str) -> str:
        """Empty for what lies outside the tree."""
        path = os.path.realpath(file) if os.path.isabs(file) else ""
        return path[len(self._root) :] if path.startswith(self._root) else ""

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
            while (
                frame
                and frame.f_globals.get("__name__", "").split(".")[0] in sys.stdlib_module_names
            ):
                frame = frame.f_back
            self._runs_programs |= frame is None or self._is_ours(frame.f_code.co_filename)
