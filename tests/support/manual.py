"""Reads the examples in the manual's pages."""

import re


def blocks(text):
    """Returns the language and the text of each fenced block."""
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)


def steps(block):
    """Yields each command of a `console` block, with the lines that it should print."""
    for step in re.split(r"(?m)^\$ ", block.replace("\\\n", ""))[1:]:
        command, *expected = step.splitlines()
        yield command, expected


def lacking(output, expected):
    """Returns the expected lines that the output lacks. Three dots stand for any text."""
    patterns = {line: ".*".join(map(re.escape, line.split("..."))) for line in expected}
    return [line for line, pattern in patterns.items() if not re.search(f"(?m)^{pattern}$", output)]
