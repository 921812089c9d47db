kernels:
  activation:
    file: kernel.py
    backward: true
    dims: {width: 256}
    inputs:
      x: [batch, width]
batch_sizes: [8]
