name: kernelgate
description: Rebuilds base and head of your kernels, verifies head, times both, and posts a check.
branding: {icon: zap, color: orange}

inputs:
  mode:
    description: check (gate a change), sync (re-measure after a merge), optimize, selfcheck (gate a revision against itself, which fills the caches), post (publish a saved report) or merge (join shards).
    default: check
  base:
    description: The revision to compare against. By default it comes from the event.
  head:
    description: The revision under test. By default it comes from the event.
  config:
    description: A config file to use in place of kernelgate.yml. If the change edits it, base's copy decides.
  calls-from:
    description: A shell command, such as python -m pytest. The calls that it makes of the changed functions are gated, with no config.
  kernel:
    description: Only these kernels, separated by commas or white space.
  accept:
    description: Failures to accept, as KERNEL:CHECK or KERNEL:CHECK:PART, separated by commas or white space. Each may be *.
  post:
    description: In check and merge modes, whether to post the verdict as a check and a comment.
    default: "true"
  comment:
    description: When to comment on the pull request - always, on-failure or never.
  check-name:
    description: The name of the posted check.
  shard:
    description: This job's part of the cells, as I/N.
  json:
    description: Where to write the JSON report.
  html:
    description: Where to write the HTML report.
  junit:
    description: Where to write the JUnit report.
  save-inputs:
    description: In check mode, whether to upload each failing trial's inputs and results as an artifact, with a script that repeats it.
    default: "true"
  report:
    description: In post mode, the JSON report to publish. In merge mode, the folder of the shards' reports.
  args:
    description: Further arguments for the command. Quotes group words; nothing is expanded.
  token:
    description: The token for posting, fetching and pushing. Kernels and build commands do not get it.
    default: ${{ github.token }}
  working-directory:
    description: A folder of the repository to gate.
    default: .
  image:
    description: Without a kernelgate on PATH, run in this container image. `Dockerfile` builds the action's own.
  gpus:
    description: Passed to `docker run --gpus`, such as `all`. With no image, takes the action's CUDA image.
  without-gpu:
    description: In check and selfcheck modes, judge a config for a GPU on a runner that has none.
    default: "false"
  cache:
    description: Whether to keep the built program and the compile caches in the Actions cache.
    default: "true"
  torch:
    description: Whether to install a torch where the job has none - true, false, or auto, which does unless every kernel is plainly C, C++ or NumPy.
    default: auto
  releases:
    description: The address of a mirror of the releases, with a folder for each tag. By default, the action's repository.

outputs:
  verdict:
    description: pass, fail or error.
    value: ${{ steps.gate.outputs.verdict }}
  exit-code:
    description: 0 pass, 1 the change fails, 2 bad usage or config, 3 no verdict.
    value: ${{ steps.gate.outputs.exit-code || steps.find.outputs.exit-code }}
  speedup:
    description: Base's time over head's.
    value: ${{ steps.gate.outputs.speedup }}
  needs_gpu:
    description: false only where the GPU's work was shown to be unchanged. Take anything else for true.
    value: ${{ steps.gate.outputs.needs_gpu }}
  summary:
    description: The verdict in one sentence.
    value: ${{ steps.gate.outputs.summary }}

# Composite, because a Docker action cannot be given a GPU.
runs:
  using: composite
  steps:
    - name: Find kernelgate
      id: find
      shell: bash
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_GPUS: ${{ inputs.gpus }}
        INPUT_TORCH: ${{ inputs.torch }}
        INPUT_RELEASES: ${{ inputs.releases }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/find"'

    - name: Restore the built program
      id: program
      if: steps.find.outputs.route == 'source' && inputs.cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.find.outputs.prefix }}
        key: kernelgate-program-${{ steps.find.outputs.key }}

    - name: Build kernelgate
      if: steps.find.outputs.route == 'source'
      shell: bash
      env:
        ACTION_HOME: ${{ steps.find.outputs.home }}
        PREFIX: ${{ steps.find.outputs.prefix }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/build"'

    - name: Save the built program
      if: steps.find.outputs.route == 'source' && inputs.cache == 'true' && steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.find.outputs.prefix }}
        key: kernelgate-program-${{ steps.find.outputs.key }}

    - name: Find a torch
      id: torch
      if: steps.find.outputs.home && !steps.find.outputs.image && inputs.mode != 'post' && inputs.mode != 'merge'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_HOME: ${{ steps.find.outputs.home }}
        INPUT_TORCH: ${{ inputs.torch }}
        INPUT_CONFIG: ${{ inputs.config }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/torch"'

    - name: Restore the compile caches
      if: inputs.cache == 'true' && inputs.mode != 'post' && inputs.mode != 'merge'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.find.outputs.cache }}
        key: kernelgate-compiled-${{ runner.arch }}-${{ inputs.shard || 'all' }}-${{ steps.find.outputs.month }}
        restore-keys: kernelgate-compiled-${{ runner.arch }}-${{ inputs.shard || 'all' }}-${{ steps.find.outputs.month }}-

    - name: Fingerprint the compile caches
      id: before
      if: inputs.cache == 'true' && inputs.mode != 'post' && inputs.mode != 'merge'
      shell: bash
      env:
        CACHE: ${{ steps.find.outputs.cache }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/fingerprint"'

    - name: Run kernelgate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs travel as variables, so that no value is ever read as shell code.
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KERNELGATE_CACHE: ${{ steps.find.outputs.cache }}
        INPUT_PROGRAM: ${{ steps.find.outputs.program }}
        INPUT_PYTHON: ${{ steps.torch.outputs.python }}
        INPUT_IMAGE: ${{ steps.find.outputs.image }}
        INPUT_GPUS: ${{ inputs.gpus }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_CALLS_FROM: ${{ inputs.calls-from }}
        INPUT_KERNEL: ${{ inputs.kernel }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_CHECK_NAME: ${{ inputs.check-name }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_JSON: ${{ inputs.json }}
        INPUT_HTML: ${{ inputs.html }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_SAVE_INPUTS: ${{ inputs.save-inputs }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_WITHOUT_GPU: ${{ inputs.without-gpu }}
        INPUT_ARGS: ${{ inputs.args }}
      # A cancelled job signals only the step's own process.
      run: exec "$GITHUB_ACTION_PATH/packaging/action/run"

    - name: Upload the failing inputs
      if: ${{ !cancelled() && steps.gate.outputs.exit-code == '1' && steps.gate.outputs.inputs }}
      # Not every forge takes artifacts, and the verdict stands without them.
      continue-on-error: true
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ steps.gate.outputs.inputs }}
        path: ${{ runner.temp }}/${{ steps.gate.outputs.inputs }}
        if-no-files-found: ignore
        include-hidden-files: true
        retention-days: 7

    # Also after a failed gate: the next push should not compile base again.
    - name: Fingerprint the compile caches again
      id: after
      if: ${{ !cancelled() && steps.before.outputs.digest }}
      shell: bash
      env:
        CACHE: ${{ steps.find.outputs.cache }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/fingerprint"'

    - name: Save the compile caches
      if: ${{ !cancelled() && steps.after.outputs.digest && steps.after.outputs.digest != steps.before.outputs.digest }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.find.outputs.cache }}
        key: kernelgate-compiled-${{ runner.arch }}-${{ inputs.shard || 'all' }}-${{ steps.find.outputs.month }}-${{ steps.after.outputs.digest }}
