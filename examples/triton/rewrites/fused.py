"""SwiGLU in one pass. It is autotuned in each worker's untimed calls."""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": block}) for block in (1024, 4096)], key=["count"])
@triton.jit
def swiglu(gate, up, out, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    g = tl.load(gate + offsets, mask=inside)
    u = tl.load(up + offsets, mask=inside)
    tl.store(out + offsets, g / (1 + tl.exp(-g)) * u, mask=inside)


def run(gate, up):
    gate, up = gate.contiguous(), up.contiguous()
    out = torch.empty_like(gate)
    count = out.numel()
    if count:
        swiglu[lambda meta: (triton.cdiv(count, meta["BLOCK"]),)](gate, up, out, count)
    return out
