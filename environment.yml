# Everything that `make build` and `make test` need. `make` installs it into .env/.
name: kernelgate
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - libtorch=2.13.0
  - numpy=2.5
  - yaml-cpp=0.8.0
  - libboost-headers=1.91.0
  - nlohmann_json=3.12.0
  - cli11=2.7.2
  - fmt=12.1.0
  - libcurl=8.23
  - cmake=4.4
  - ninja=1.13
  - cxx-compiler=2.0.0
  - ccache=4.14
  # Tests
  - doctest=2.5.2
  - rapidcheck=2023.4.13
  - pytest=9.1
  - pytest-xdist=3
  - jsonschema=4
