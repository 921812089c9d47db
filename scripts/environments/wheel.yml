# What `make dist` adds to .env-dist/, to make the wheel.
name: kernelgate-wheel
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - scikit-build-core=1
  - wheel
  - auditwheel=6
