"""What it takes to write rules as Python code."""
