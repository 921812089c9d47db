name: kernelgate

on:
  pull_request:
    # Adding or removing the kernelgate:accept label changes the verdict.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions:
  contents: read
  checks: write
  statuses: write
  pull-requests: write

concurrency:
  group: kernelgate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          # The kernels under test could read a token left in .git/config.
          persist-credentials: false
      - uses: YOUR-ORG/kernelgate@main
