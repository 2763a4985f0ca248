format: 1
notices:
  - version: 2.0.0
    announced: 2027-03-01
    sunset: 2027-04-26
    reason: Totals are in cents.
  - version: 3.0.0
    announced: 2027-09-06
    reason: The limit on quantities was a typo, and every consumer agreed to its correction.
