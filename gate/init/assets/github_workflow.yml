name: kernelgate

on:
  pull_request:
    # Adding or removing the kernelgate:accept label changes the verdict.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  # A new pull request can use only the caches that a run on this branch has saved.
  push:
    branches: [DEFAULT-BRANCH]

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
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          # The kernels under test could read a token left in .git/config.
          persist-credentials: false
      # Install here what your kernels need: your own torch, compiler and libraries.
      - uses: YOUR-ORG/kernelgate@main
        with:
          mode: ${{ github.event_name == 'push' && 'selfcheck' || 'check' }}
        # A merged change has been gated already.
        continue-on-error: ${{ github.event_name == 'push' }}
