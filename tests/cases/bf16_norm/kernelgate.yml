kernels:
  rms_norm:
    file: kernel.py
    backward: true
    dims: {tokens: 16, width: 256}
    inputs: {x: [batch, tokens, width], weight: [width]}
dtypes: [bfloat16]
batch_sizes: [4]
