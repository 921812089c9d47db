kernels:
  rope:
    file: kernel.py
    dims: {seq: 32, dim: {size: 32, multiple_of: 2}}
    inputs:
      x: [batch, seq, dim]
      offset: {value: 16}
batch_sizes: [4]
