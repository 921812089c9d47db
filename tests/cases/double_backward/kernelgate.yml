kernels:
  double_backward:
    file: kernel.py
    backward: true
    strict: true
    dims: {width: 128}
    inputs:
      x: [batch, width]
batch_sizes: [4]
