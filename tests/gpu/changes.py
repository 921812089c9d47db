"""Changes to one kernel on the GPU, and kernels that take a known time."""

import textwrap

CONFIG = """
kernels:
  k:
    file: k.py
    inputs: {x: {shape: [batch, 1024], layout: contiguous}}
device: cuda
batch_sizes: [1]
time_budget: 1m
"""
DOUBLE = "import time, torch\nside = torch.cuda.Stream()\ndef run(x):\n    %s\n    return x * 2\n"
# By the GPU's own timer, so that its clock does not matter.
TRITON_SPIN = """
import torch, triton, triton.language as tl

@triton.jit
def spin(x, out, count, NS: tl.constexpr):
    began = tl.extra.cuda.globaltimer()
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + at, 2 * tl.load(x + at, mask=at < count), mask=at < count)
    while tl.extra.cuda.globaltimer() - began < NS:
        pass

def run(x):
    x = x.contiguous()
    out = torch.empty_like(x)
    if x.numel():
        spin[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), %d)
    return out
"""
LIBRARY = """
#include <kernelgate/kernel.h>
__global__ void twice(const float* x, float* y, long count) {
  const long at = blockIdx.x * 256L + threadIdx.x;
  if (at < count) y[at] = %s;
}
KERNELGATE_KERNEL(run, call) {
  const kg_argument& x = call->arguments[0];
  auto* y = static_cast<float*>(call->output(call, x.dtype, x.rank, x.shape));
  const long count = x.shape[0] * x.shape[1];
  twice<<<count / 256 + 1, %d>>>(static_cast<const float*>(x.data), y, count);
  return nullptr;
}
"""
LIBRARY_CONFIG = """
kernels:
  k:
    build: nvcc -arch=native -shared -Xcompiler -fPIC -I$KERNELGATE_LIBRARY/include k.cu -o k.so
    library: k.so
    inputs: {x: {shape: [batch, 4096], layout: contiguous}}
device: cuda
batch_sizes: [1024]
"""


def triton_spin(microseconds):
    return TRITON_SPIN % round(microseconds * 1000)


def aten_spin(microseconds):
    """About that long at 2 GHz, with the product's own kernel."""
    return DOUBLE % f"torch.cuda._sleep({round((microseconds - 2.5) * 2000)})"


def gate(project, command, base, head, *arguments, config=CONFIG):
    project.commit({"kernelgate.yml": config, "k.py": textwrap.dedent(base)})
    project.commit({"k.py": textwrap.dedent(head) + "\n# Head.\n"})
    result = project.gate(command, *arguments)
    print(result)
    return result


def timing_of(result):
    return result.report["cells"][0]["timing"]
