kernels:
  momentum:
    file: kernel.py
    generator: make
    dims: {width: 256}
    inputs: {param: {shape: [width], role: inout}, grad: [width]}
batch_sizes: [2]
max_memory_increase: 10000%
