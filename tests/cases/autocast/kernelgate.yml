kernels:
  autocast:
    file: kernel.py
    backward: true
    dims: {tokens: 16, width: 32, out: 24}
    inputs:
      x: [batch * tokens, width]
      weight: [out, width]
batch_sizes: [4]
