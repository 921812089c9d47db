kernels:
  router:
    file: kernel.py
    dtypes: [float32, bfloat16]
    dims: {tokens: 16, experts: {size: 16, min: 2}}
    inputs: {scores: [batch * tokens, experts]}
batch_sizes: [2]
max_memory_increase: 10000%
