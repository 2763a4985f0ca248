"""The IAM policy that stands for Kafka's ACLs on Amazon MSK, and lets a role read Glue."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from gateway.errors import UsageError
from gateway.kafka.acls import Acl
from gateway.registry.glue_names import glue_address, schema_named

_CLUSTER = re.compile(r"arn:(aws[a-z-]*):kafka:([a-z0-9-]+):([0-9]{12}):cluster/([\w-]+/[\w*-]+)", re.ASCII)
# In IAM, unlike in Kafka, no action includes Describe.
_ACTIONS = {
    ("topic", "Read"): ("DescribeTopic", "ReadData"),
    ("topic", "Write"): ("DescribeTopic", "WriteData"),
    ("topic", "Describe"): ("DescribeTopic",),
    ("topic", "DescribeConfigs"): ("DescribeTopic", "DescribeTopicDynamicConfiguration"),
    ("group", "Read"): ("DescribeGroup", "AlterGroup"),
    ("group", "Describe"): ("DescribeGroup",),
    ("transactional-id", "Write"): ("DescribeTransactionalId", "AlterTransactionalId"),
}

Statement = dict[str, Any]


def iam_policy(
    cluster_arn: str, acls: Iterable[Acl], registry: str, subjects: Iterable[str]
) -> dict[str, Any]:
    """Builds the policy for these ACLs.

    `registry` is the URL of the registry in use, which counts only if it is Glue's.
    """
    if not (cluster := _CLUSTER.fullmatch(cluster_arn)):
        raise UsageError("--format iam needs --cluster-arn arn:aws:kafka:REGION:ACCOUNT:cluster/NAME/ID")
    statements = list(_kafka(cluster, list(acls)))
    if registry.startswith("glue:") and (names := sorted(set(subjects))):
        statements += _glue(cluster, registry, names)
    return {"Version": "2012-10-17", "Statement": statements}


def _kafka(cluster: re.Match[str], acls: list[Acl]) -> Iterator[Statement]:
    partition, region, account, name = cluster.groups()
    writes = any(acl.operation == "Write" for acl in acls)
    yield _allow("kafka-cluster", ["Connect", *["WriteDataIdempotently"] * writes], [cluster[0]])
    resources: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for acl in acls:
        arn = f"arn:{partition}:kafka:{region}:{account}:{acl.resource}/{name}/{_literal(acl.name)}"
        resources[_ACTIONS[acl.resource, acl.operation]].add(arn + "*" * acl.prefixed)
    for actions, arns in resources.items():
        yield _allow("kafka-cluster", actions, arns)


def _glue(cluster: re.Match[str], url: str, subjects: list[str]) -> Iterator[Statement]:
    region, default = glue_address(url)
    base, arns = f"arn:{cluster[1]}:glue:{region}:{cluster[3]}", set()
    for registry, schema in (schema_named(subject, default) for subject in subjects):
        arns |= {f"{base}:registry/{_literal(registry)}", f"{base}:schema/{_literal(f'{registry}/{schema}')}"}
    # A look-up by a version's id names no schema that a policy could be held to.
    yield _allow("glue", ["GetSchemaVersion"], ["*"])
    yield _allow("glue", ["ListSchemaVersions"], arns)


def _allow(service: str, actions: Iterable[str], resources: Iterable[str]) -> Statement:
    return {
        "Effect": "Allow",
        "Action": [f"{service}:{each}" for each in actions],
        "Resource": sorted(resources),
    }


def _literal(name: str) -> str:
    """Escapes a name for a policy. IAM would read these signs as wildcards and variables."""
    return re.sub(r"[*?$]", r"${\g<0>}", name)
