"""The floating-point settings that a Python worker watches and sets."""

import ctypes
import importlib.util
import math
import sys
from pathlib import Path

import pytest
import torch

FILE = Path(__file__).parents[2] / "harness/workers/python/kernelgate_worker/floats.py"
SPEC = importlib.util.spec_from_file_location("floats", FILE)
floats = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(floats)
ABOVE_ONE, BELOW_ONE = math.nextafter(1, 2), math.nextafter(1, 0)


@pytest.mark.parametrize(
    ("up", "expected"), [(None, (1, 1)), (True, (ABOVE_ONE, 1)), (False, (1, BELOW_ONE))]
)
def test_rounding_goes_the_way_that_is_asked_and_is_seen_as_a_change(up, expected):
    tiny = sys.float_info.epsilon / 1024
    with floats.rounding(up):
        found, changes = (1 + tiny, 1 - tiny), floats.changes()
    assert found == expected
    assert changes == ([] if up is None else ["the rounding mode"])
    assert floats.changes() == []


def test_rounding_is_put_back_after_an_error():
    with pytest.raises(ZeroDivisionError), floats.rounding(True):
        raise ZeroDivisionError
    assert ctypes.CDLL("libm.so.6").fegetround() == 0


def test_flush_to_zero_is_seen():
    assert torch.set_flush_denormal(True)
    try:
        changes = floats.changes()
    finally:
        torch.set_flush_denormal(False)
    assert changes == ["flush-to-zero"]
