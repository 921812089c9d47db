kernels:
  stack:
    file: kernel.py
    generator: make
    dims: {side: 64}
batch_sizes: [2]
