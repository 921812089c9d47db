kernels:
  inference_mode:
    file: kernel.py
    backward: true
    dims: {seq: 32, width: 16}
    inputs:
      x: [batch, seq, width]
batch_sizes: [4]
