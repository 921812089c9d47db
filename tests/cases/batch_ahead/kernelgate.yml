kernels:
  smooth:
    file: kernel.py
    dims: {steps: 24, width: 32}
    inputs:
      x: [batch, steps, width]
batch_sizes: [4]
