kernels:
  norm:
    file: kernel.py
    entry: Norm
    init: {}
    training: true
    inputs: {x: [batch, 4, 8]}
batch_sizes: [4]
