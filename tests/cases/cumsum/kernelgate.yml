kernels:
  cumsum:
    file: kernel.py
    dims: {length: 512}
    inputs:
      x: [batch, length]
dtypes: [bfloat16]
batch_sizes: [4]
max_memory_increase: 10000%
