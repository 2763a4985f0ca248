"""Writes streams' needs as JSON, as a script for Kafka's tools, or as an IAM policy."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence

from gateway.kafka.acls import Acl
from gateway.kafka.topics import TopicSpec
from gateway.provisioning.iam_policy import iam_policy
from gateway.provisioning.needs import LIKE_THE_RAW_TOPIC, ROLES, StreamNeeds
from gateway.wording import printable

_PREAMBLE = """\
#!/bin/sh
# Topics and ACLs for kafka-contract-gateway. It is safe to run again.
# Its arguments go to Kafka's tools: --bootstrap-server HOST:PORT [--command-config FILE]
set -eu"""


def as_iam_policy(needs: Sequence[StreamNeeds], role: str, cluster_arn: str, registry_url: str) -> str:
    acls = [acl for each in needs for acl in each.acls.get(role, ())]
    subjects = [name for each in needs for name in (*each.stream.subjects, *each.stream.key_subjects)]
    return json.dumps(iam_policy(cluster_arn, acls, registry_url, subjects), indent=2)


def as_json(needs: Sequence[StreamNeeds], principals: dict[str, str]) -> Iterator[str]:
    for each in needs:
        about = {"contract": each.contract.id, "stream": each.stream.topic}
        for topic in each.topics:
            made = {"name": topic.name, "partitions": topic.partitions or None, "config": topic.config}
            yield json.dumps({"kind": "topic", **about, **made, "raw_settings_assumed": each.assumed})
        for role, acls in each.acls.items():
            for acl in acls:
                who = {"role": role, "principal": principals[role], "operation": acl.operation}
                what = {"resource": acl.resource, "name": acl.name, "pattern": _pattern(acl)}
                why = {"required": acl.required, "purpose": acl.purpose}
                yield json.dumps({"kind": "acl", **about, **who, **what, **why})


def as_script(needs: Sequence[StreamNeeds], principals: dict[str, str]) -> Iterator[str]:
    yield _PREAMBLE
    if any(topic.partitions == LIKE_THE_RAW_TOPIC for each in needs for topic in each.topics):
        yield ': "${PARTITIONS:?set it to the number of partitions of the raw topic}"'
    for each in needs:
        yield "\n" + _comment(f"== {each.stream.topic} ({each.contract.id}), in {each.stream.mode} mode ==")
        if each.assumed:
            yield "# Settings assume Kafka's defaults on the raw topic. Give -b to follow its own."
        yield from map(_topic_command, each.topics)
        for role, acls in each.acls.items():
            yield f"\n# -- For {ROLES[role]} --"
            for acl in acls:
                yield _comment(f"{'To' if acl.required else 'Optional, to'} {acl.purpose}")
                yield _acl_command(acl, principals[role])


def _topic_command(topic: TopicSpec) -> str:
    count = topic.partitions or '"$PARTITIONS"'
    settings = "".join(
        f" \\\n  --config {shlex.quote(f'{key}={value}')}" for key, value in topic.config.items()
    )
    name = shlex.quote(f"--topic={topic.name}")
    return f'kafka-topics.sh "$@" --create --if-not-exists {name} --partitions={count}{settings}'


def _acl_command(acl: Acl, principal: str) -> str:
    # With `=`, a name that starts with a hyphen is not taken for an option.
    words = [f"--allow-principal={principal}", f"--operation={acl.operation}", f"--{acl.resource}={acl.name}"]
    if acl.prefixed:
        words.append(f"--resource-pattern-type={_pattern(acl)}")
    return f'kafka-acls.sh "$@" --add {shlex.join(words)}'


def _pattern(acl: Acl) -> str:
    return "prefixed" if acl.prefixed else "literal"


def _comment(text: str) -> str:
    return f"# {printable(text)}"
