kernels:
  softmax:
    file: kernel.py
    dims: {vocab: 2048}
    inputs:
      logits: [batch, vocab]
batch_sizes: [4]
strict: true
