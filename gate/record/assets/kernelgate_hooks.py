"""Tells a listener of calls, returns and lines, by whatever means this Python has."""

from __future__ import annotations

import dis
import functools
import os
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple, Protocol

real_path = functools.cache(os.path.realpath)
_RETURNS = {dis.opmap[name] for name in dis.opmap if name in ("RETURN_VALUE", "RETURN_CONST")}
# No kind of tool has a claim on it.
_TOOL = 4
_LINE_BITS = 20


class Interest(NamedTuple):
    # Held, so that its id is not used again.
    code: CodeType
    calls: bool
    # Added to a line's number, it gives the line's id. None where lines do not count.
    lines: int | None


class Listener(Protocol):
    def interest_in(self, code: CodeType) -> Interest | None: ...
    def on_call(self, frame: FrameType, interest: Interest) -> None: ...
    def on_return(self, frame: FrameType, result: Any, has_returned: bool) -> None: ...
    def on_line(self, line: int) -> None: ...


def line_offset(code: CodeType, regions: dict[str, list[list[int]]]) -> int | None:
    """`regions` has the first line, the last and a number for each that counts, by file."""
    for first, last, number in regions.get(real_path(code.co_filename), ()):
        if first <= code.co_firstlineno <= last and code.co_name != "<module>":
            return number << _LINE_BITS
    return None


def listen(listener: Listener) -> Callable[[], bool]:
    """Gives what stops it, which says whether it was heard to the end."""
    known: dict[int, Interest | None] = {}
    held: list[CodeType] = []

    def interest_in(code: CodeType) -> Interest | None:
        if id(code) not in known:
            held.append(code)
            known[id(code)] = listener.interest_in(code)
        return known[id(code)]

    return (_monitor if hasattr(sys, "monitoring") else _profile)(listener, interest_in)


def _monitor(
    listener: Listener, interest_in: Callable[[CodeType], Interest | None]
) -> Callable[[], bool]:
    monitoring: Any = vars(sys)["monitoring"]
    events = monitoring.events
    watched: dict[int, Interest] = {}

    def on_start(code: CodeType, _: int) -> Any:
        interest = watched.get(id(code))
        if interest is None:
            if (interest := interest_in(code)) is None:
                return monitoring.DISABLE
            watched[id(code)] = interest
            lines = 0 if interest.lines is None else events.LINE
            monitoring.set_local_events(_TOOL, code, lines | events.PY_RETURN * interest.calls)
        return listener.on_call(sys._getframe(1), interest)

    def on_unwind(code: CodeType, *_: Any) -> None:
        if id(code) in watched:
            listener.on_return(sys._getframe(1), None, False)

    def on_line(code: CodeType, line: int) -> None:
        listener.on_line((watched[id(code)].lines or 0) + line)

    def on_return(_code: CodeType, _offset: int, result: Any) -> None:
        listener.on_return(sys._getframe(1), result, True)

    def stop() -> bool:
        monitoring.set_events(_TOOL, 0)
        return True

    monitoring.use_tool_id(_TOOL, "kernelgate")
    monitoring.register_callback(_TOOL, events.PY_START, on_start)
    monitoring.register_callback(_TOOL, events.PY_RETURN, on_return)
    monitoring.register_callback(_TOOL, events.PY_UNWIND, on_unwind)
    monitoring.register_callback(_TOOL, events.LINE, on_line)
    monitoring.set_events(_TOOL, events.PY_START | events.PY_UNWIND)
    return stop


def _profile(
    listener: Listener, interest_in: Callable[[CodeType], Interest | None]
) -> Callable[[], bool]:
    """Calls come by the profile hook, since a coverage tool takes the trace hook for itself."""

    def on_event(frame: FrameType, event: str, result: Any) -> None:
        if event == "call":
            if interest := interest_in(frame.f_code):
                listener.on_call(frame, interest)
        elif event == "return" and interest_in(frame.f_code):
            has_returned = result is not None or frame.f_code.co_code[frame.f_lasti] in _RETURNS
            listener.on_return(frame, result, has_returned)

    def on_trace(frame: FrameType, event: str, _: Any) -> Any:
        interest = interest_in(frame.f_code)
        if interest is None or interest.lines is None:
            return None
        if event == "line":
            listener.on_line(interest.lines + frame.f_lineno)
        return on_trace

    def stop() -> bool:
        is_ours = sys.getprofile() is on_event
        set_hook(None)
        return is_ours

    set_hook = sys.setprofile
    threading.setprofile(on_event)
    threading.settrace(on_trace)
    set_hook(on_event)
    sys.settrace(on_trace)
    # A benchmark takes the hook away around the very calls that it cares for.
    vars(sys)["setprofile"] = lambda hook: set_hook(hook or on_event)
    return stop
