# What runs PyTorch kernels where nothing else does: in the CPU image, and in a job with no torch.
name: kernelgate-torch
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - numpy=2.5
  - pip
  # For torch.compile, extensions and `build:`
  - cxx-compiler=2.0.0
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
