kernels:
  squared_error:
    file: kernel.py
    dims: {width: 16384}
    inputs:
      a: [batch, width]
      b: [batch, width]
dtypes: [float16]
batch_sizes: [4]
max_memory_increase: 10000%
