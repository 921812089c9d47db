kernels:
  loss:
    file: kernel.py
    backward: true
    dims: {tokens: 32, classes: 64}
    inputs:
      logits: [batch * tokens, classes]
      labels: {shape: [batch * tokens], dtype: int64, range: [0, classes]}
batch_sizes: [4]
strict: true
