name: Stand-in for the cache service's save
description: Copies a folder into $FAKE_CACHE.
inputs:
  path: {description: The folder.}
  key: {description: The entry's name.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
      run: cp -a "${FOLDER:?}" "${FAKE_CACHE:?}/${KEY:?}"
