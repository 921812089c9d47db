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
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        route: [conda, system]
    env:
      KERNELGATE_ROUTE: ${{ matrix.route }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: ccache-${{ matrix.route }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.route }}-
      - run: .ci/run
