kernels:
  project:
    file: kernel.py
    dims: {rows: 32, width: 64}
    inputs:
      x: [batch, rows, width]
      weight: [width, width]
batch_sizes: [4]
