kernels:
  top_k:
    file: kernel.py
    dims: {width: {size: 2048, min: 4}}
    inputs:
      x: [batch, width]
      k: {value: 4}
batch_sizes: [4]
max_memory_increase: 10000%
