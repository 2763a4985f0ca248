"""A letter is superseded when a newer record of its key has passed, which its replay would undo."""
