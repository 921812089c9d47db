kernels:
  encoder:
    file: kernel.py
    entry: Block
    backward: true
    dims: {seq: 12}
    inputs: {x: [batch, seq, 32]}
batch_sizes: [2]
max_memory_increase: 10000%
