kernels:
  sketch:
    file: kernel.py
    dims: {width: 256}
    inputs:
      x: [batch, width]
batch_sizes: [4]
