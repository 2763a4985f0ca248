"""Makes the plan for a contract and a writer's schema."""
