kernels:
  moments:
    file: kernel.py
    dims: {rows: 8, width: 1024}
    inputs:
      x: [batch, rows, width]
dtypes: [bfloat16]
batch_sizes: [4]
max_memory_increase: 10000%
