kernels:
  loss:
    file: kernel.py
    dims: {tokens: 32, classes: 64}
    inputs:
      logits: [batch * tokens, classes]
      labels: {shape: [batch * tokens], dtype: int64, range: [0, classes], extra_values: [-100]}
batch_sizes: [4]
