kernels:
  tanh:
    file: kernel.py
    backward: true
    dims: {width: 512}
    inputs: {x: [batch, width]}
batch_sizes: [2]
max_memory_increase: 10000%
