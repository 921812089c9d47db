kernels:
  quantise:
    file: kernel.py
    dims: {rows: 16, width: 256}
    inputs:
      x: [batch, rows, width]
dtypes: [float16]
batch_sizes: [4]
max_memory_increase: 10000%
