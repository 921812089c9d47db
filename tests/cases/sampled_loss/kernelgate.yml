kernels:
  loss:
    file: kernel.py
    dims: {width: 512}
    inputs:
      x: [batch, width]
batch_sizes: [4]
