"""The functions of harness/device's library, with their failures as exceptions."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_size_t, c_uint8, c_void_p
from pathlib import Path
from typing import Any

import torch

from . import system
from .devices import NoDeviceError

_FULL = 2


class Reading(ctypes.Structure):
    _fields_ = (
        ("busy_ns", ctypes.c_double),
        ("hertz", ctypes.c_double),
        ("peak_bytes", ctypes.c_int64),
        ("waits", ctypes.c_int),
        ("recorded", c_bool),
    )


class Layer:
    """Opens the first visible GPU."""

    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL(
                str(Path(os.environ["KERNELGATE_LIBRARY"], "libkernelgate-cuda.so"))
            )
        except OSError as error:
            raise NoDeviceError(str(error)) from None
        self._library.kg_device_error.restype = c_char_p
        # Torch has loaded the one that suits it.
        cupti = next(iter(system.loaded_libraries("/libcupti")), "")
        if "KERNELGATE_LEAVE_CUPTI" in os.environ:
            cupti = ""
        text = c_char_p()
        self._function("open", c_char_p, c_void_p, failure=NoDeviceError)(
            os.fsencode(cupti), ctypes.byref(text)
        )
        self.description = (text.value or b"").decode(errors="replace")
        self.warm, self.start, self.stop, self.synchronise = map(
            self._function, ("warm", "start", "stop", "synchronise")
        )
        self.copy = self._function("copy", c_void_p, c_void_p, c_size_t)
        self.fill = self._function("fill", c_void_p, c_uint8, c_size_t)
        self.unpin = self._function("unpin", c_void_p)
        self._read = self._function("read", c_void_p)
        self._digest = self._function("digest", c_void_p, c_size_t, c_void_p)
        self._pin = self._function("pin", c_void_p, c_size_t, c_void_p)

    def read(self) -> Reading:
        reading = Reading()
        self._read(ctypes.byref(reading))
        return reading

    def digest(self, address: int, size: int) -> int:
        digest = ctypes.c_uint64()
        self._digest(address, size, ctypes.byref(digest))
        return digest.value

    def pin(self, address: int, size: int) -> bool:
        pinned = c_bool()
        self._pin(address, size, ctypes.byref(pinned))
        return pinned.value

    def _function(
        self, name: str, *types: Any, failure: type[Exception] = RuntimeError
    ) -> Callable[..., None]:
        function = getattr(self._library, f"kg_device_{name}")
        function.argtypes = types

        def checked(*arguments: Any) -> None:
            if status := function(*arguments):
                kind = torch.cuda.OutOfMemoryError if status == _FULL else failure
                raise kind(self._library.kg_device_error().decode(errors="replace"))

        return checked
