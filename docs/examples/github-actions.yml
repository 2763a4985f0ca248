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
      - name: Try the change on a day of real records
        if: ${{ !cancelled() }} # Also when the step before has failed.
        shell: bash
        env:
          BASE: ${{ github.base_ref }}
          CONTRACT: contracts/orders.odcs.yaml
          # The runner must reach Kafka, and needs only to read the raw topic. If it cannot, name files
          # of records in place of --since.
          GATEWAY_BOOTSTRAP_SERVERS: ${{ vars.KAFKA_BOOTSTRAP_SERVERS }}
          GATEWAY_REGISTRY: ${{ vars.SCHEMA_REGISTRY }}
        run: >-
          gateway impact "$CONTRACT" --against ".git#branch=$BASE" --since 24h --format markdown
          | tee -a "$GITHUB_STEP_SUMMARY"
