kernels:
  projection:
    file: kernel.py
    dims: {rows: 64, width: 192}
    inputs:
      x: [batch, rows, width]
      weight: {shape: [width, width], constant: true}
batch_sizes: [4]
max_memory_increase: 10000%
