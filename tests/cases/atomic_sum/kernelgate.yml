kernels:
  column_sum:
    file: kernel.py
    dims: {rows: 512, width: 64}
    inputs:
      x: [rows, width]
dtypes: [bfloat16]
batch_sizes: [1]
