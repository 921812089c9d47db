kernels:
  gram:
    file: kernel.py
    dims: {rows: 32, width: 32}
    inputs:
      x: [batch, rows, width]
batch_sizes: [4]
