kernels:
  rmsnorm:
    file: kernel.py
    dims: {rows: 32, width: 256}
    inputs:
      x: [batch, rows, width]
      weight: [width]
dtypes: [float16]
batch_sizes: [4]
max_memory_increase: 10000%
