"""Compares golden examples, which are values that were signed off, with what a producer's code emits."""
