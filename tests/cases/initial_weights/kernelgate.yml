kernels:
  gain:
    file: kernel.py
    entry: Gain
    dims: {width: 64}
    init: {width: width, start: 1.0e-5}
    inputs: {x: [batch, width]}
batch_sizes: [2]
