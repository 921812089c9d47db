kernels:
  linear_loss:
    file: kernel.py
    backward: true
    dims: {tokens: 24, width: 32, classes: 50}
    inputs:
      x: [batch * tokens, width]
      weight: [classes, width]
      labels: {shape: [batch * tokens], dtype: int64, range: [0, classes], extra_values: [-100]}
batch_sizes: [2]
max_memory_increase: 10000%
