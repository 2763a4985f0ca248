# Frozen: the one-page form with fields as a mapping.
dataset: finance.payouts
version: 1.10.0
freshness: {landed_by: "07:15 UTC"}
schema:
  payout_id: {type: VARCHAR(12), nullable: false, unique: true}
  earned: {type: "DECIMAL(7,2)", nullable: false}
  withheld: {type: "DECIMAL(7,2)", nullable: false}
  paid: {type: "DECIMAL(7,2)", definition: What reaches the bank., derivation: earned - withheld}
  area: GEOGRAPHY
invariants:
  - {name: matches_bank, sql: payouts.sql, expect: zero_rows, tolerance: 0.5%, run: [daily]}
  - {name: looks_normal, band: 25%}
ownership: {producer: payout-service, team: finance, accountable: finance-lead@example.com, on_call: "pagerduty:finance"}
versioning: {policy: semver, major_if: [remove_field, redefine_field], deprecation_window_days: 45}
consumers: [tax]
stream: {rawTopic: payouts-in}
