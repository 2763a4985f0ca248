"""The conditions of a Confluent `ruleSet`, compiled by our own CEL compiler."""
