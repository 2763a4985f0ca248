"""Questions about groups, on a cluster whose coordinators are not ready."""

import subprocess
import sys

import pytest

from tests.support.broker import Broker, require_kafka

pytestmark = pytest.mark.kafka

PROGRAM = """
import sys
from gateway.kafka.admin import Admin
from gateway.kafka.settings import KafkaSettings

admin = Admin(KafkaSettings({"bootstrap.servers": sys.argv[1]}))
print({admin.group_note(f"group-{number}", "letters") for number in range(30)})
admin.set_group_note("group-30", "letters", "kept")
print(admin.group_note("group-30", "letters"))
"""


def test_a_coordinator_that_is_not_ready_is_waited_for_and_does_not_crash_the_client(tmp_path):
    require_kafka()
    # The first question makes the topic of offsets, and with many partitions that takes a while.
    with Broker(tmp_path, {"offsets.topic.num.partitions": 50}) as broker:
        broker.create("letters")
        done = subprocess.run([sys.executable, "-c", PROGRAM, broker.address], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["{''}", "kept"]), done.stderr
