# What `make lint` installs into .env-lint/, apart from .env/ so that a build need not fetch LLVM.
name: kernelgate-lint
channels: [conda-forge]
dependencies:
  - clang-tools=22.1
  - clang-22=22.1  # for its built-in headers, without which clang-tidy parses nothing
  - ruff=0.16
  - mypy=2.3
  - shellcheck=0.11
