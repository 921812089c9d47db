# What `make test-integration` installs into .env-integration/.
name: kernelgate-integration
channels: [conda-forge]
dependencies:
  - act=0.2.87
  - actionlint=1.7.12
  - benchmark=1.9.5
  - catch2=3
  - check-jsonschema=0.35
  - gitea=1.25.5
  - git-lfs=3
  - go-nocgo=1.26
  - jq=1
