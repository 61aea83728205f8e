name: Judge
on: pull_request

permissions:
  contents: read
  security-events: write # only for the SARIF upload

jobs:
  judge:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      # Whatever the project's tests need.
      - run: python3 -m venv .venv && .venv/bin/pip install --editable . pytest
      # In the place of OWNER, the account that has this repository. Pin it to a commit.
      - uses: OWNER/raebyes@main
        id: raebyes
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.raebyes.outputs.sarif }}
        with:
          sarif_file: ${{ steps.raebyes.outputs.sarif }}
