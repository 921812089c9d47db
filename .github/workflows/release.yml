name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # The toolchain comes from conda-forge, so the files need only glibc 2.28 whatever builds them.
  package:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The arm64 runners have no conda of their own.
    container: condaforge/miniforge3
    timeout-minutes: 90
    env:
      KERNELGATE_ACTION: ${{ github.repository }}@${{ github.ref_name }}
    steps:
      - run: apt-get update -qq && apt-get install -qq --yes g++ make
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make test
      - run: make dist
      - name: The tag names this version, and the archive gates the example
        run: |
          tar --extract --file dist/*.tar.gz --strip-components 1 --directory /usr/local
          test "$(kernelgate --version)" = "kernelgate ${GITHUB_REF_NAME#v}"
          cd "$(mktemp -d)" && "$GITHUB_WORKSPACE/scripts/demo-repository" demo && cd demo
          "$GITHUB_WORKSPACE/scripts/with-env" kernelgate check --base main --head fused
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: dist

  # Set the repository variable IMAGE_REGISTRY to the registry's host. GitHub's own takes the job's
  # token; any other needs the secrets REGISTRY_USER and REGISTRY_TOKEN.
  image:
    needs: package
    if: vars.IMAGE_REGISTRY
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        device: [slim, cpu, cuda]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: ubuntu-24.04
          path: dist
      - name: Build and push
        env:
          DEVICE: ${{ matrix.device }}
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$DEVICE"
          docker build --build-arg "DEVICE=$DEVICE" --tag "$image" .
          docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker push "$image"

  publish:
    needs: [package, image]
    if: ${{ !cancelled() && needs.package.result == 'success' && needs.image.result != 'failure' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
        run: |
          mkdir release
          cp ubuntu-*/*.tar.gz ubuntu-*/*.whl ubuntu-24.04/SOURCE_DIGEST release
          cat ubuntu-*/SHA256SUMS >release/SHA256SUMS
          [[ -z $REGISTRY ]] || echo "$REGISTRY/${GITHUB_REPOSITORY,,}" >release/IMAGE
          (cd release && sha256sum --check SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" release/* --generate-notes
