# Fixes for sales.dlq.
format: 1
fixes:
  - id: cents
    description: Build 7.1 sent cents.
    rule: amount.range
    when: amount > 100
    set:
      amount: decimal(amount) / 100
  - id: renamed
    when: has(this.ID)
    set: {id: ID.trim()}
    remove: [ID]
