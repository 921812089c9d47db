kernels:
  encode:
    file: kernel.py
    entry: Codec.encode
    init: {width: 16}
    inputs: {x: [batch, 16]}
batch_sizes: [2]
