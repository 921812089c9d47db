kernels:
  svd:
    file: kernel.py
    compare: same_factorisation
    dims: {rows: 24, columns: 12}
    inputs:
      a: [batch, rows, columns]
batch_sizes: [4]
