kernels:
  dropout_add:
    file: kernel.py
    dims: {width: 8192}
    inputs: {x: [batch, width], residual: [batch, width]}
batch_sizes: [4]
random: true
