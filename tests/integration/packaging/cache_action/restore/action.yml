name: Stand-in for the cache service's restore
description: Copies a folder back from $FAKE_CACHE.
inputs:
  path: {description: The folder.}
  key: {description: The entry's name.}
  restore-keys: {description: A prefix to fall back on.}
outputs:
  cache-hit: {description: Whether the key itself was found., value: "${{ steps.copy.outputs.hit }}"}
runs:
  using: composite
  steps:
    - id: copy
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
        START: ${{ inputs.restore-keys || inputs.key }}
      run: |
        for entry in "${FAKE_CACHE:?}/${START:?}"*; do
          [[ -d $entry ]] || continue
          mkdir -p "${FOLDER:?}" && cp -a "$entry/." "$FOLDER"
          [[ $entry != */"$KEY" ]] || echo hit=true >>"$GITHUB_OUTPUT"
        done
