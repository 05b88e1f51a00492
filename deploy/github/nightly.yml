# Copy this to .github/workflows/, and `loadgen scenarios nightly` to nightly.yaml.
# It needs a runner that has loadgen on its PATH and can reach the server.
name: nightly benchmark

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

concurrency: nightly-benchmark # two at once would disturb each other

permissions:
  contents: read

jobs:
  benchmark:
    runs-on: self-hosted
    timeout-minutes: 120
    env:
      RUN: history/${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v4

      # A cache is dropped after a week without use. To be sure of a long
      # history, keep the folder on the runner's own disk instead.
      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: history
          key: loadgen-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: loadgen-history-

      - name: Measure and gate
        env:
          SERVER_URL: ${{ vars.SERVER_URL }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: loadgen run nightly.yaml --url "$SERVER_URL" --out "$RUN" --label "commit=$GITHUB_SHA"

      - name: Post the summary
        if: ${{ !cancelled() }}
        run: |
          loadgen report "$RUN" --format md >> "$GITHUB_STEP_SUMMARY"
          loadgen report "$RUN" --format junit > "$RUN/junit.xml"

      - name: Gate against earlier nights
        if: ${{ !cancelled() }}
        run: loadgen trend history --format md --out trend >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the history
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: history
          key: loadgen-history-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: loadgen-${{ github.run_attempt }}
          path: |
            ${{ env.RUN }}
            trend
