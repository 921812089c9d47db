kernels:
  angles:
    file: kernel.py
    generator: similarities
    dims: {points: 48}
batch_sizes: [2]
