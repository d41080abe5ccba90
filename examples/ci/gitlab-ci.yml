# Include from .gitlab-ci.yml. The runner needs `bundlefarm` on its PATH, and the project needs the
# CI/CD variables BUNDLEFARM_SERVER and BUNDLEFARM_TOKEN.
.bundles:
  parallel:
    matrix:
      - PLATFORM: [Android, iOS]
  # 4 means that the farm could not be reached.
  retry:
    max: 2
    exit_codes: 4
  artifacts:
    when: always
    paths: [summary.md]
    reports:
      junit: junit.xml
      codequality: code-quality.json

bundles:
  extends: .bundles
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      bundlefarm check . --platform "$PLATFORM" --priority 10 --idempotency-key "$CI_PIPELINE_ID-$PLATFORM" \
        --baseline "branch:$CI_COMMIT_BRANCH" \
        --junit junit.xml --summary summary.md --code-quality code-quality.json

merge-request:
  extends: .bundles
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # The merge base is found in the history.
    GIT_DEPTH: 0
  script:
    - |
      bundlefarm check . --platform "$PLATFORM" --idempotency-key "$CI_PIPELINE_ID-$PLATFORM" \
        --baseline "merge-base:$CI_MERGE_REQUEST_DIFF_BASE_SHA" --baseline "branch:$CI_DEFAULT_BRANCH" --baseline none \
        --max-delta-size 20MiB --junit junit.xml --summary summary.md --code-quality code-quality.json
