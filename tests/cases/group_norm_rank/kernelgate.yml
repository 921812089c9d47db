kernels:
  group_norm:
    file: kernel.py
    backward: true
    dims: {channels: {size: 8, multiple_of: 2}, height: 6, width: 10}
    inputs:
      x: [batch, channels, width]
      weight: [channels]
    cases:
      sequence:
      image: {inputs: {x: [batch, channels, height, width]}, timed: false}
batch_sizes: [4]
