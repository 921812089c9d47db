kernels:
  expanded_input:
    file: kernel.py
    dims: {width: 128}
    inputs:
      x: [batch, width]
      scale: [batch, width]
batch_sizes: [4]
