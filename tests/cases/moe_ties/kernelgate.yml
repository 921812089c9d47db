kernels:
  combine:
    file: kernel.py
    dims: {tokens: 8, experts: {size: 16, min: 2}, width: 32}
    inputs:
      scores: [batch * tokens, experts]
      outputs: [batch * tokens, experts, width]
batch_sizes: [4]
