name: Example

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  # This checkout's own action must pass the fused rewrite and fail the batched one.
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/demo-repository "$RUNNER_TEMP/demo"
      - uses: ./
        with:
          working-directory: ${{ runner.temp }}/demo
          base: main
          head: fused
          post: false
      - uses: ./
        id: batched
        continue-on-error: true
        with:
          working-directory: ${{ runner.temp }}/demo
          base: main
          head: batched
          post: false
      - name: The batched rewrite failed
        env:
          VERDICT: ${{ steps.batched.outputs.verdict }}
        run: test "$VERDICT" = fail
