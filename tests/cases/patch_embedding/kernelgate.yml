kernels:
  patch_embedding:
    file: kernel.py
    entry: Patches
    init: {}
    dims: {patches: 16}
    inputs:
      x: [batch * patches, 3, 2, 8, 8]
batch_sizes: [4]
