kernels:
  product:
    file: kernel.py
    dims: {rows: 64, width: 512}
    inputs: {x: [batch, rows, width], weight: [width, width]}
memory_limit: 3GiB
batch_sizes: [4]
