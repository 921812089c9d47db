kernels:
  add_relu:
    file: kernel.py
    dims: {width: 4096}
    inputs:
      a: [batch, width]
      b: [batch, width]
      out: {shape: [batch, width], role: out}
batch_sizes: [4]
