kernels:
  silu_mul:
    file: kernel.py
    dims: {width: 2048}
    inputs: {gate: [batch, width], up: [batch, width]}
batch_sizes: [4]
