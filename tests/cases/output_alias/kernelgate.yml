kernels:
  pad:
    file: kernel.py
    dims: {rows: 64, width: 256}
    inputs:
      x: [batch, rows, width]
batch_sizes: [4]
