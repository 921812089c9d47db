kernels:
  quantise:
    file: kernel.py
    dims: {tokens: 16, width: 512}
    inputs:
      x: [batch * tokens, width]
dtypes: [bfloat16]
batch_sizes: [4]
