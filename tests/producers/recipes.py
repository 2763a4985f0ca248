"""The contracts of docs/producers.md, and running the gateway with one."""

import json
import re

from tests.support.environment import ROOT
from tests.support.gateway import Gateway


def recipe(name):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/producers.md").read_text(), re.DOTALL)
    [text] = [block for block in blocks if f"\nid: {name}\n" in block]
    return text


def relay(kafka, folder, *contracts):
    """Runs the gateway over all that the raw topics hold."""
    with Gateway(folder, *contracts, "-b", kafka.address, "--create-topics", "--exit-at-end") as gateway:
        assert gateway.wait() == 0


def broken_rules(kafka, topic):
    """The rules of each dead letter's errors."""
    return [
        [
            each["rule"]
            for each in json.loads(letter.header("__contract.violations"))
            if each["severity"] == "error"
        ]
        for letter in kafka.read(f"{topic}.dlq")
    ]
