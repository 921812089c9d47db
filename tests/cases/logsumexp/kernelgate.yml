kernels:
  logsumexp:
    file: kernel.py
    dims: {rows: 16, width: 512}
    inputs:
      x: [batch, rows, width]
batch_sizes: [4]
max_memory_increase: 10000%
