"""Translates regular expressions as Java and JavaScript take them, for an engine that answers in bounded
time.
"""
