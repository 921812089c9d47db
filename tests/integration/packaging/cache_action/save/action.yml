name: Stand-in for the cache service's save
description: Copies a folder into $FAKE_CACHE.
inputs:
  path: {description: The folder.}
  key: {description: The entry's name.}
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir "$FAKE_CACHE/${{ inputs.key }}" && cp -a "${{ inputs.path }}/." "$FAKE_CACHE/${{ inputs.key }}"
