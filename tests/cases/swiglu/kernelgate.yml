kernels:
  swiglu:
    file: kernel.py
    dims: {tokens: 16, width: 512}
    inputs:
      gate: [batch, tokens, width]
      up: [batch, tokens, width]
dtypes: [bfloat16]
batch_sizes: [4]
max_memory_increase: 10000%
