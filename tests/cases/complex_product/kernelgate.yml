kernels:
  product:
    file: kernel.py
    backward: true
    dims: {rows: 16, width: 32}
    inputs:
      x: {shape: [batch * rows, width], dtype: complex64}
      w: {shape: [width, width], dtype: complex64}
batch_sizes: [4]
