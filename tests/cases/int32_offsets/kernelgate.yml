kernels:
  row_means:
    file: kernel.py
    dims: {rows: 16, width: 256}
    inputs:
      x: [batch * rows, width]
batch_sizes: [4]
strict: true
