kernels:
  pose:
    file: kernel.py
    outputs: [rotation.data]
    inputs: {x: [batch, 4]}
batch_sizes: [2]
