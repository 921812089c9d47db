kernels:
  rms_norm:
    file: kernel.py
    backward: true
    dims: {rows: 16, width: 128}
    inputs:
      x: [batch, rows, width]
batch_sizes: [4]
