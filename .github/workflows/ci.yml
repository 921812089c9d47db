name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04, route: conda}
          - {runner: ubuntu-24.04, route: system}
          # It has no conda, and a newer compiler and Python.
          - {runner: ubuntu-latest, route: system}
    env:
      KERNELGATE_ROUTE: ${{ matrix.route }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/cache@v5
        with:
          path: ~/.cache/ccache
          key: ccache-${{ matrix.runner }}-${{ matrix.route }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.runner }}-${{ matrix.route }}-
      - run: .ci/run
