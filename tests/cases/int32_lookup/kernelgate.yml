kernels:
  lookup:
    file: kernel.py
    dims: {rows: 512, width: 64, tokens: 32}
    inputs:
      table: [rows, width]
      ids: {shape: [batch * tokens], dtype: int64, range: [0, rows]}
batch_sizes: [4]
strict: true
