kernels:
  step:
    file: kernel.py
    generator: make_state
    dims: {width: 256}
batch_sizes: [4]
