kernels:
  rms_norm:
    file: kernel.py
    dims: {tokens: 16, width: 128}
    inputs: {x: [batch * tokens, width], weight: [width]}
batch_sizes: [4]
