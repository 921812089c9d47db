"""The sum of each row, by a CUDA kernel that `build:` compiles."""

import ctypes
from pathlib import Path

import torch

launch = ctypes.CDLL(str(Path(__file__).with_name("librow_sum.so"))).row_sum
launch.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_int, ctypes.c_void_p]


def run(x):
    if x.dtype != torch.float32:
        raise TypeError("row_sum takes float32")
    x = x.contiguous()
    out = x.new_empty(x.shape[:-1])
    stream = torch.cuda.current_stream().cuda_stream
    if out.numel() and (
        error := launch(x.data_ptr(), out.data_ptr(), out.numel(), x.shape[-1], stream)
    ):
        raise RuntimeError(f"the launch failed with CUDA error {error}")
    return out
