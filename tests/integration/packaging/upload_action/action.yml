name: upload
description: Stands in for actions/upload-artifact, and lists what it was given.
inputs:
  name: {description: The artifact.}
  path: {description: Its folder.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
      run: '[[ ! -d $FOLDER ]] || find "$FOLDER" -type f -printf "uploaded %P\n"'
