kernels:
  rms_norm:
    file: kernel.py
    entry: Norm
    backward: true
    dims: {tokens: 16, width: 128}
    init: {width: width}
    inputs:
      x: [batch, tokens, width]
batch_sizes: [4]
