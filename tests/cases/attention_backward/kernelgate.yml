kernels:
  attention_backward:
    file: kernel.py
    backward: true
    dtypes: [float32]
    dims: {heads: 2, seq: 48, dim: 32}
    inputs: {q: [batch, heads, seq, dim], k: [batch, heads, seq, dim], v: [batch, heads, seq, dim]}
batch_sizes: [2]
max_memory_increase: 10000%
