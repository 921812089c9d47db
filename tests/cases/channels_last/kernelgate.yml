kernels:
  upsample:
    file: kernel.py
    dims: {channels: 8, height: 12, width: 16}
    inputs:
      x: [batch, channels, height, width]
batch_sizes: [4]
