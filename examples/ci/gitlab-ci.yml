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

bundles:
  extends: .bundles
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      bundlefarm build . --platform "$PLATFORM" --priority 10 \
        --revision "$CI_COMMIT_SHA" --branch "$CI_COMMIT_BRANCH" --idempotency-key "$CI_PIPELINE_ID-$PLATFORM" \
        --baseline "branch:$CI_COMMIT_BRANCH" --junit junit.xml --summary summary.md

patch-size:
  extends: .bundles
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      bundlefarm build . --platform "$PLATFORM" \
        --revision "$CI_COMMIT_SHA" --branch "$CI_MERGE_REQUEST_REF_PATH" --idempotency-key "$CI_PIPELINE_ID-$PLATFORM" \
        --baseline "branch:$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" --max-patch-size 20MiB \
        --junit junit.xml --summary summary.md
