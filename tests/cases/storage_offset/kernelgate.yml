kernels:
  differences:
    file: kernel.py
    dims: {length: {size: 2048, min: 2}}
    inputs:
      x: [batch, length]
batch_sizes: [4]
