kernels:
  long_loop:
    file: kernel.py
    dims: {length: 400000}
    inputs: {x: [batch, length]}
batch_sizes: [1]
