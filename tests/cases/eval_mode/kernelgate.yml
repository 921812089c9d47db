kernels:
  attention:
    file: kernel.py
    entry: Attention
    dims: {seq: 32, width: 16}
    init: {width: width}
    inputs:
      x: [batch, seq, width]
batch_sizes: [4]
