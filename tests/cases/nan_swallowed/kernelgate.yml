kernels:
  bias_relu:
    file: kernel.py
    dims: {width: 2048}
    inputs: {x: [batch, width], bias: [width]}
batch_sizes: [4]
strict: true
