kernels:
  scale:
    file: kernel.py
    dims: {rows: 64, width: 128}
    inputs:
      x: {shape: [batch, rows, width], layout: contiguous}
batch_sizes: [2]
