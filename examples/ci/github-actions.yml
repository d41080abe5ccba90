# Copy to .github/workflows/bundles.yml. The runner needs `bundlefarm` on its PATH.
name: Bundles

on:
  pull_request:
  push:
    branches: [main]

jobs:
  bundles:
    runs-on: self-hosted
    strategy:
      matrix:
        platform: [Android, iOS]
    env:
      BUNDLEFARM_SERVER: ${{ vars.BUNDLEFARM_SERVER }}
      BUNDLEFARM_TOKEN: ${{ secrets.BUNDLEFARM_TOKEN }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
          # The merge base is found in the history.
          fetch-depth: 0

      - name: Build main
        if: github.event_name == 'push'
        run: |
          bundlefarm check . --platform "$PLATFORM" --priority 10 --idempotency-key "$GITHUB_RUN_ID-$PLATFORM" \
            --baseline main --summary "$GITHUB_STEP_SUMMARY"

      - name: Check the pull request
        if: github.event_name == 'pull_request'
        run: |
          bundlefarm check . --platform "$PLATFORM" --idempotency-key "$GITHUB_RUN_ID-$PLATFORM" \
            --baseline "merge-base:$GITHUB_BASE_REF" --baseline main --baseline none \
            --max-delta-size 20MiB --summary "$GITHUB_STEP_SUMMARY" --github-annotations
