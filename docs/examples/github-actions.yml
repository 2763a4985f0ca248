# Save as .github/workflows/breaking.yml, and make the job a required check.
name: Breaking changes
on: pull_request

permissions:
  contents: read

jobs:
  breaking:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # A reused field number shows only in the whole history.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the gateway
        env:
          # A repository variable: the wheel's URL, or git+https://...@TAG.
          PACKAGE: ${{ vars.GATEWAY_PACKAGE }}
        run: pip install "$PACKAGE"
      - name: Compare with the base branch
        env:
          BASE: ${{ github.base_ref }}
        run: gateway breaking . --against ".git#branch=$BASE" --format github-actions
