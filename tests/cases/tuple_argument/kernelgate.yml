kernels:
  pad:
    file: kernel.py
    inputs: {x: [batch, 8, 8], margin: {value: [1, 2]}}
batch_sizes: [2]
