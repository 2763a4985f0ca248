import json
import os
import subprocess

import pytest
from confluent_kafka.admin import ConfigResource

from tests.support.pipeline import KEYED_FIELDS, Pipeline

AWKWARD = "User:CN=a b,O='$(touch ran)';\"`touch ran`\""


@pytest.fixture
def stream(tmp_path):
    made = Pipeline(None, tmp_path)
    made.write(KEYED_FIELDS)
    return made


def run_script(script, folder, **env):
    """Each call that it makes to Kafka's tools, as the tool and its arguments."""
    for name in ("kafka-topics.sh", "kafka-acls.sh"):
        (folder / name).write_text(f'#!/bin/sh\nprintf "%s\\t" {name} "$@"; echo\n')
        (folder / name).chmod(0o755)
    (folder / "script").write_text(script)
    env = {"PATH": f"{folder}:{os.environ['PATH']}", **env}
    command = ["sh", "script", "--bootstrap-server", "b:1"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return [line.split("\t")[:-1] for line in done.stdout.splitlines()], done


def as_call(line):
    if line["kind"] == "topic":
        settings = [word for pair in line["config"].items() for word in ("--config", "=".join(pair))]
        topic = [f"--topic={line['name']}", f"--partitions={line['partitions']}", *settings]
        return ["kafka-topics.sh", "--bootstrap-server", "b:1", "--create", "--if-not-exists", *topic]
    rule = [f"--allow-principal={line['principal']}", f"--operation={line['operation']}"]
    rule += [f"--{line['resource']}={line['name']}"]
    rule += ["--resource-pattern-type=prefixed"] * (line["pattern"] == "prefixed")
    return ["kafka-acls.sh", "--bootstrap-server", "b:1", "--add", *rule]


def test_the_script_does_what_the_json_says_and_runs_no_text_of_the_users(cli, stream, tmp_path):
    stream.write(KEYED_FIELDS, top={"id": "orders\ntouch ran"})
    flags = stream.contract, "--partitions", 3, "--principal", AWKWARD, "--start", "group:-a $(touch ran)"
    calls, done = run_script(cli("provision", *flags).out, tmp_path)
    assert done.returncode == 0
    assert calls == list(map(as_call, cli("provision", *flags, "--format", "json").json_lines))
    assert f"--allow-principal={AWKWARD}" in calls[5]
    assert not (tmp_path / "ran").exists()


def test_without_brokers_the_script_asks_for_the_partition_count_before_doing_anything(cli, stream, tmp_path):
    script = cli("provision", stream.contract).out
    calls, done = run_script(script, tmp_path)
    assert calls == [] and "PARTITIONS" in done.stderr
    calls, _ = run_script(script, tmp_path, PARTITIONS="6")
    assert [call[6] for call in calls[:5]] == ["--partitions=6"] * 4 + ["--partitions=1"]
    first = cli("provision", stream.contract, "--format", "json").json_lines[0]
    assert (first["name"], first["partitions"], first["raw_settings_assumed"]) == (stream.raw, None, True)


def test_topics_have_the_settings_that_create_topics_gives(cli, pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    kafka.create(pipeline.raw, partitions=2, config={"max.message.bytes": "5000", "retention.ms": "3600000"})
    flags = pipeline.contract, "-b", kafka.address, "--format", "json"
    printed = {line["name"]: line for line in cli("provision", *flags).json_lines if line["kind"] == "topic"}
    assert list(printed) == [pipeline.clean, pipeline.dlq, pipeline.changelog, f"{pipeline.dlq}.ledger"]
    pipeline.drain()
    for topic in (pipeline.clean, pipeline.dlq, pipeline.changelog):
        resource = ConfigResource("topic", topic)
        entries = kafka.admin.describe_configs([resource])[resource].result(60)
        own = {name: entry.value for name, entry in entries.items() if entry.source == 1}
        assert (own, len(kafka.partitions(topic))) == (printed[topic]["config"], printed[topic]["partitions"])
    assert "has 2" in cli("provision", *flags, "--partitions", 3).err


def test_an_observer_needs_no_topic_and_writes_nothing(cli, stream):
    lines = cli(
        "provision", stream.contract, "--mode", "observe", "--group", "g", "--format", "json"
    ).json_lines
    wanted = [("Read", stream.raw), ("Read", f"g.{stream.clean}.observe")]
    assert [(line["operation"], line["name"]) for line in lines] == wanted


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--principal", "gateway"], "TYPE:NAME"),
        (["--group", "*"], "--group"),
        (["--stream", "x"], "no stream"),
    ],
)
def test_a_bad_flag_prints_no_script(cli, stream, flags, words):
    finished = cli("provision", stream.contract, *flags)
    assert (finished.status, finished.out) == (2, "")
    assert words in finished.err


def test_a_topic_named_like_the_wildcard_gets_no_acl(cli, stream):
    stream.write(rawTopic="*")
    finished = cli("provision", stream.contract)
    assert (finished.status, finished.out) == (2, "")
    assert json.dumps("*") in finished.err


CLUSTER = "arn:aws:kafka:eu-west-1:111122223333:cluster/shop/ab-12"


def allowed(cli, stream, *flags):
    """Each pair of an action and a resource, without what every resource of the cluster starts with."""
    policy = json.loads(
        cli("provision", stream.contract, "--format", "iam", "--cluster-arn", CLUSTER, *flags).out
    )
    assert {each["Effect"] for each in policy["Statement"]} == {"Allow"}
    return {
        (
            action.removeprefix("kafka-cluster:"),
            resource.split(":", 5)[-1].replace("shop/ab-12/", "").replace(stream.clean, "T"),
        )
        for each in policy["Statement"]
        for action in each["Action"]
        for resource in each["Resource"]
    }


def test_the_iam_policy_allows_what_the_acls_do_and_the_streams_schemas(cli, stream):
    stream.write(KEYED_FIELDS, framing="glue")
    topics = {
        "T.raw": ["ReadData"],
        "T": ["WriteData"],
        "T.dlq": ["WriteData"],
        "gateway.T.changelog": ["ReadData", "WriteData"],
    }
    describing = ["DescribeTopic", "DescribeTopicDynamicConfiguration"]
    assert allowed(cli, stream, "--registry", "glue://eu-west-1/shop") == {
        *((action, f"topic/{topic}") for topic, actions in topics.items() for action in actions + describing),
        *((action, "cluster/shop/ab-12") for action in ("Connect", "WriteDataIdempotently")),
        *((f"{verb}Group", "group/gateway.T") for verb in ("Describe", "Alter")),
        *((f"{verb}TransactionalId", "transactional-id/gateway.T.*") for verb in ("Describe", "Alter")),
        ("glue:GetSchemaVersion", "*"),
        *(("glue:ListSchemaVersions", each) for each in ("registry/shop", "schema/shop/T.raw")),
    }


def test_the_iam_policy_follows_the_role_and_makes_no_wildcard_of_a_name(cli, stream):
    assert not [
        action for action, _ in allowed(cli, stream, "--role", "dlq") if "Write" in action or "glue" in action
    ]
    assert ("DescribeGroup", "group/old${*}") in allowed(cli, stream, "--start", "group:old*")
    refused = cli("provision", stream.contract, "--format", "iam")
    assert (refused.status, "--cluster-arn arn:aws:kafka:" in refused.err) == (2, True)
