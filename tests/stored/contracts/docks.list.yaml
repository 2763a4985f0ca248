# Frozen: the one-page form with fields as a list.
dataset: dock_counts_v3
owner: mobility
consumers: [rebalancing]
grain: One record for each count of a dock.
freshness: 5 minutes
volume: {weekday_min: 1000, weekday_max: 9000, weekend_min: 400}
schema:
  - {name: dock, type: string, nullable: false, allowed_pattern: "^D[0-9]+$", unique_per: [counted_at]}
  - {name: counted_at, type: timestamp, nullable: false, tz: Europe/Oslo}
  - {name: country, type: string, allowed: [NO, SE]}
  - {name: bikes, type: integer, nullable: no, note: Only those that can be ridden.}
change_policy:
  additive: anytime
  breaking: new topic, 3 week deprecation window
