"""Classifies changes to contracts, and decides whether their version and notices allow them."""
