"""Keeps one line of JSON for the calls of a callee that are alike, in a file of the process's own."""

from __future__ import annotations

import json
import os
import sys
import tempfile

from kernelgate_looks import Contents
from kernelgate_project import Facts

_HERE = os.path.dirname(__file__)
_outputs: dict[int, int] = {}


def write(facts: Facts) -> None:
    if os.getpid() not in _outputs:
        _outputs[os.getpid()] = tempfile.mkstemp(".jsonl", dir=_HERE)[0]
    os.write(_outputs[os.getpid()], json.dumps(facts).encode() + b"\n")


def is_a_rare_turn(count: int) -> bool:
    return count & (count - 1) == 0


class Form:
    """The calls of one callee that have the same shapes and settings, and run the same lines."""

    def __init__(self, facts: Facts, contents: list[Contents]) -> None:
        self.facts = facts | {"seconds": 0.0, "backward": False, "gives": False}
        self.contents = contents
        self.usages: set[str] = set()
        self.callers: set[tuple[str, int] | tuple[()]] = set()
        self.is_saved = False
        self._count = 0

    def count(self, seconds: float) -> None:
        self._count += 1
        self.facts["seconds"] += seconds
        self.is_saved = False
        # So that little is lost if the process never reaches its exit handlers.
        if is_a_rare_turn(self._count):
            self.save()

    def save(self) -> None:
        contents = [each.facts() for each in self.contents]
        more: Facts = {
            "contents": contents,
            "usages": sorted(self.usages),
            "python": sys.executable,
        }
        more["callers"] = sorted(self.callers)
        write(self.facts | more | {"path": [os.path.realpath(each) for each in sys.path]})
        self.is_saved = True


class Forms:
    """One callee's. Past `most`, a call gets one only if it adds a line or is the largest yet."""

    def __init__(self, callee: Facts, most: int) -> None:
        self._callee = callee
        self._most = most
        self._counts: dict[str, int] = {}
        self._lines: set[int] = set()
        self._largest = 0
        self.kept: dict[object, Form] = {}

    def is_due(self, key: str) -> bool:
        """A look at the values takes time, so later calls get one ever more rarely."""
        if key not in self._counts and len(self._counts) >= self._most:
            return False
        count = self._counts[key] = self._counts.get(key, 0) + 1
        return count <= 8 or is_a_rare_turn(count)

    def place_for(self, key: str, lines: frozenset[int], elements: int) -> object:
        """Empty where only the call's time counts."""
        place: object = (key, lines)
        if place not in self.kept and len(self.kept) >= self._most and lines <= self._lines:
            place = "largest" if elements > self._largest else ""
        self._largest = max(self._largest, elements)
        self._lines |= lines
        return place

    def add(self, place: object, call: Facts, contents: list[Contents]) -> Form:
        earlier = self.kept.get(place)
        name = earlier.facts["id"] if earlier else f"{id(self)} {len(self.kept)}"
        form = self.kept[place] = Form({"id": name, "callee": self._callee, **call}, contents)
        if earlier:
            form.facts["seconds"] = earlier.facts["seconds"]
        return form
