# As .github/workflows/farm.yml, in a repository that has farm.toml at its top.
# The runner has farm installed.
name: farm
on:
  schedule:
    - cron: "0 22 * * *"
  workflow_dispatch:
concurrency: farm
permissions:
  contents: read

jobs:
  night:
    runs-on: [self-hosted, linux]
    timeout-minutes: 510
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # Bisection needs the history.
          clean: false # .farm is how tonight knows what is new.
          persist-credentials: false
      - run: rm -rf report && farm run --for 8h --fail-on new --report report
        env:
          FARM_WEBHOOK: ${{ secrets.FARM_WEBHOOK }}
      - if: always()
        run: cat report/report.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: farm-report
          path: report
