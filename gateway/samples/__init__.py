"""Records from files, typed rows, and golden examples."""
