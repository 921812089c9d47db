kernels:
  adam:
    file: kernel.py
    dims: {width: 4096}
    inputs:
      parameter: {shape: [batch, width], role: inout}
      gradient: [batch, width]
      mean: {shape: [batch, width], role: inout}
      variance: {shape: [batch, width], role: inout, range: [0, 1]}
batch_sizes: [4]
max_memory_increase: 10000%
