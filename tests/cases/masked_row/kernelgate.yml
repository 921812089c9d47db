kernels:
  attention:
    file: kernel.py
    dims: {seq: 32, dim: 16}
    inputs:
      q: [batch, seq, dim]
      k: [batch, seq, dim]
      v: [batch, seq, dim]
      keep: {shape: [batch, seq, seq], dtype: bool}
batch_sizes: [4]
