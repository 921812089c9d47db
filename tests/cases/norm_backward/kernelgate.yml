kernels:
  norm_backward:
    file: kernel.py
    backward: true
    dtypes: [float32, bfloat16, float16]
    dims: {rows: 8, width: 96}
    inputs: {x: [batch, rows, width], weight: [width], bias: [width]}
batch_sizes: [2]
max_memory_increase: 10000%
