"""Watches the memory that one interpreted launch touches, for stray accesses and for races.

The interpreter runs a launch's programs in turn, so neither would show in a result.
"""

from __future__ import annotations

import gc
import mmap
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .devices import NoDeviceError

# Past this, a tensor is the gate's trial of far offsets, and nearly all gaps.
_MOST_WATCHED_ELEMENTS = 1 << 28
_SEVERAL = -1
_MOST_POLLS = 10_000


class OutOfBoundsError(Exception):
    pass


class RaceError(Exception):
    pass


class Span:
    """A tensor argument. A kernel may touch all of its storage, as that of a view."""

    def __init__(self, name: str, tensor: torch.Tensor) -> None:
        storage = tensor.untyped_storage()
        self.name, self.size = name, tensor.element_size()
        self.low = storage.data_ptr()
        self.high = self.low + storage.nbytes()
        self.first = self.low + int(tensor.storage_offset()) * self.size

    def element(self, address: int) -> str:
        return f"element {(int(address) - self.first) // self.size} of {self.name}"


class Launch:
    def __init__(self, grid: tuple[int, ...], place: Callable[[], str]) -> None:
        """`place` gives the kernel's file and line."""
        self._grid, self._place = grid, place
        self.spans: list[Span] = []
        self._has_searched = False
        # By storage and width, two numbers for each element. One is the last program that stored
        # it, negative if that changed nothing. The other is the program that read it.
        self._marks: dict[tuple[int, int], Any] = {}
        self._releasing: set[int] = set()
        self.begin(0)

    def begin(self, index: int) -> None:
        self._program = index + 1
        self._has_acquired = False
        self._poll: tuple[bytes, int] = (b"", 0)

    def release(self) -> None:
        """The program has used an atomic, by which it may hand its work on."""
        self._releasing.add(self._program)

    def acquire(self, seen: bytes) -> None:
        """It goes by what an atomic gave it, as one that takes a lock does."""
        self._has_acquired = True
        self._poll = (seen, self._poll[1] + 1 if seen == self._poll[0] else 0)
        if self._poll[1] > _MOST_POLLS:
            raise NoDeviceError(
                f"{self._place()}: a program waits for a later one, and Triton's interpreter runs "
                "them in turn"
            )

    def touch(
        self,
        verb: str,
        span: Span | None,
        addresses: Any,
        width: int,
        changes: Callable[[], Any] | None = None,
    ) -> None:
        """Before an access. `changes` tells of a plain store which of its lanes alter memory."""
        if not addresses.size:
            return
        addresses = addresses.view(np.int64)
        low, high = int(addresses.min()), int(addresses.max()) + width
        if span is None:
            span = self._owner_of(low)
            if high > span.high and len(self._owners_of(high - width)) > 0:
                # Lanes that point into several tensors are checked, but not for races.
                for address in np.unique(addresses):
                    self._require_inside(verb, self._owner_of(address), address, address + width)
                return
        self._require_inside(verb, span, low, high)
        if self._grid != (1, 1, 1) and (span.high - span.low) // width <= _MOST_WATCHED_ELEMENTS:
            self._look_for_race(verb, span, addresses, width, changes)

    def _require_inside(self, verb: str, span: Span, low: int, high: int) -> None:
        if span.low <= low and high <= span.high:
            return
        element = span.element(low if low < span.low else high - 1)
        count = (span.high - span.first) // span.size
        raise OutOfBoundsError(f"{self._subject()} {verb} {element}, which has {count}")

    def _look_for_race(
        self, verb: str, span: Span, addresses: Any, width: int, changes: Callable[[], Any] | None
    ) -> None:
        if (span.low, width) not in self._marks:
            # Untouched pages cost nothing.
            pages = mmap.mmap(-1, 8 * ((span.high - span.low) // width))
            self._marks[span.low, width] = np.frombuffer(pages, np.int32).reshape(2, -1)
        writers, readers = self._marks[span.low, width]
        at, own = (addresses - span.low) // width, self._program
        writer, reader = writers[at], readers[at]
        others = (reader != 0) & (reader != own)
        if changes is None:
            # A store that changed nothing here may still undo an atomic's work.
            stored = writer if verb == "loads" else np.abs(writer)
            self._forbid(verb, span, addresses, stored, (stored > 0) & (stored != own), "stores")
            readers[at] = np.where(others, _SEVERAL, own)
            return
        changed, stored = changes(), np.abs(writer)
        self._forbid(
            verb, span, addresses, stored, changed & (stored != 0) & (stored != own), "stores"
        )
        self._forbid(verb, span, addresses, reader, changed & others, "reads")
        writers[at] = np.where(changed | (writer > 0), own, -own)

    def _forbid(
        self, verb: str, span: Span, addresses: Any, programs: Any, clash: Any, theirs: str
    ) -> None:
        if not clash.any():
            return
        if self._has_acquired:
            clash = clash & ~np.isin(programs, [*self._releasing, _SEVERAL])
        for lane in np.flatnonzero(clash)[:1]:
            other = int(programs[lane])
            who = "another program" if other == _SEVERAL else self._name_of(other)
            raise RaceError(
                f"{self._subject()} {verb} {span.element(addresses[lane])}, which {who} {theirs}; "
                "on a GPU they run in any order"
            )

    def _owners_of(self, address: int) -> list[Span]:
        found = [span for span in self.spans if span.low <= address < span.high]
        if found or self._has_searched:
            return found
        # A table of pointers leads to tensors that are no arguments.
        self._has_searched = True
        gc.unfreeze()
        for each in gc.get_objects():
            if type(each) in (torch.Tensor, torch.nn.Parameter) and each.layout is torch.strided:
                self.spans.append(Span("a tensor", each))
        return self._owners_of(address)

    def _owner_of(self, address: int) -> Span:
        nearest = self._owners_of(address) or sorted(
            self.spans, key=lambda span: max(span.low - address, address - span.high)
        )
        return nearest[0]

    def _subject(self) -> str:
        return f"{self._place()}: {self._name_of(self._program)}"

    def _name_of(self, program: int) -> str:
        return f"program {tuple(map(int, np.unravel_index(program - 1, self._grid)))}"
