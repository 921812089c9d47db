# Include this file, and set KERNELGATE_IMAGE to an image built from kernelgate's Dockerfile.
# The job's own result and its JUnit report need no token. For a merge-request note, add a masked,
# unprotected GITLAB_TOKEN variable with the `api` scope. See docs/ci.md.

# A merge request waits for its own pipeline alone. Without these rules that would hold only the
# gate, and your other jobs would no longer block a merge. Your own `workflow: rules` replace them.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

.kernelgate:
  # If your `stages:` have no `test`, name another in your own file: `.kernelgate: {stage: NAME}`.
  stage: test
  image:
    name: $KERNELGATE_IMAGE
    entrypoint: [""]
  variables:
    # GitLab caches only what lies inside the project's folder.
    KERNELGATE_CACHE: $CI_PROJECT_DIR/.kernelgate-cache
    # The job's result is the verdict. A status would repeat it, and ignore `allow_failure`.
    KERNELGATE_STATUS: "false"
  cache:
    # A change's code can write anywhere in the cache, so no two merge requests share one.
    key: kernelgate-$CI_MERGE_REQUEST_ID-$CI_COMMIT_REF_SLUG
    paths: [.kernelgate-cache]
    when: always

# With no config, set KERNELGATE_CALLS_FROM to a command such as `python -m pytest`.
# Not named `kernelgate`: GitLab refuses a commit status that has the name of a job.
kernelgate-check:
  extends: .kernelgate
  interruptible: true
  rules:
    - if: $CI_MERGE_REQUEST_ID
  script:
    - >-
      kernelgate check ${GITLAB_TOKEN:+--post} --json kernelgate.json --html kernelgate.html
      --junit kernelgate.xml ${KERNELGATE_CALLS_FROM:+--calls-from "$KERNELGATE_CALLS_FROM"}
      $KERNELGATE_ARGS
  artifacts:
    when: always
    paths: [kernelgate.json, kernelgate.html]
    reports:
      junit: kernelgate.xml

# Set KERNELGATE_SYNC to "true" to re-measure after each merge. It pushes with GITLAB_TOKEN.
kernelgate-sync:
  extends: .kernelgate
  rules:
    - if: $KERNELGATE_SYNC == "true" && $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - kernelgate sync
