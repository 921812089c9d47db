kernels:
  swiglu:
    file: kernels/swiglu.py
    dims: {tokens: 512, width: 4096}
    inputs:
      gate: [batch, tokens, width]
      up: [batch, tokens, width]
device: cuda
architectures: [sm_80, sm_90]
batch_sizes: [4]
