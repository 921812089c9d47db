# What builds a release, in .env-dist/: a compiler for an old glibc, and libraries to carry along.
name: kernelgate-toolchain
channels: [conda-forge]
dependencies:
  - gxx_impl_PLATFORM=15
  - sysroot_PLATFORM=2.28
  - yaml-cpp-static=0.8.0
  - libboost-headers=1.91.0
  - nlohmann_json=3.12.0
  - cli11=2.7.2
  - fmt=12.1.0
  - libcurl=8.20  # later builds need ICU, which is larger than all the rest together
  - cmake=4
  - ninja=1.13
  - ccache=4.14
  - patchelf=0.19
