kernels:
  cache:
    file: kernel.py
    entry: Cache
    init: {}
    inputs: {key: [16]}
