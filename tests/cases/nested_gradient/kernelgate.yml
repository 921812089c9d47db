kernels:
  fuse:
    file: kernel.py
    generator: make
    backward: true
    dims: {width: 8}
    inputs: {x: [batch, width]}
batch_sizes: [2]
