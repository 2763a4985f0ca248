"""Golden examples: values that were signed off, against what a producer's code emits."""
