kernels:
  net:
    file: kernel.py
    entry: Net
    init: {config: {width: 16}}
    inputs: {x: [batch, 16]}
batch_sizes: [2]
