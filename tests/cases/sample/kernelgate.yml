kernels:
  sample:
    file: kernel.py
    random: true
    dims: {vocab: 64}
    inputs: {logits: [batch, vocab]}
batch_sizes: [2]
max_memory_increase: 10000%
