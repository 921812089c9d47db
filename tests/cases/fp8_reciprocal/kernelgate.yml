kernels:
  quantise:
    file: kernel.py
    dims: {tokens: 16, width: {size: 512, multiple_of: 128}}
    inputs:
      x: [batch * tokens, width]
dtypes: [bfloat16]
batch_sizes: [4]
