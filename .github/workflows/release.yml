name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # On Debian 12, the oldest system supported: the packages use its libraries.
  package:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - run: apt-get update -qq && apt-get install -qq --yes ca-certificates gh git make
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make test
      - name: The tag names this version
        run: test "$(build/bin/kernelgate --version)" = "kernelgate ${GITHUB_REF_NAME#v}"
      - run: make dist
      - run: gh release create "$GITHUB_REF_NAME" dist/*.whl dist/*.tar.gz --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  # Set the repository variable IMAGE_REGISTRY to the registry's host. GitHub's own takes the job's
  # token; any other needs the secrets REGISTRY_USER and REGISTRY_TOKEN.
  image:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        device: [cpu, cuda]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build and push
        env:
          DEVICE: ${{ matrix.device }}
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          image="${REGISTRY:?set the repository variable IMAGE_REGISTRY}/${GITHUB_REPOSITORY,,}"
          image="$image:${GITHUB_REF_NAME#v}-$DEVICE"
          docker build --build-arg "DEVICE=$DEVICE" --tag "$image" .
          docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker push "$image"
