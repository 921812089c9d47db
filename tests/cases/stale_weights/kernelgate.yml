kernels:
  gated:
    file: kernel.py
    entry: Gated
    backward: true
    training: true
    dims: {tokens: 16, width: 32}
    init: {width: width}
    inputs:
      x: [batch, tokens, width]
batch_sizes: [4]
