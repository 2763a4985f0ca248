"""The fields of a contract, bound to those of a writer's schema."""
