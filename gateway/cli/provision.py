"""`gateway provision`: what to ask of the team that runs the cluster. It changes nothing."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from gateway.authoring.lint import require_enforceable
from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.iam_policy import iam_policy
from gateway.cli.options import ContractsArgument, MaxOption, StreamOption, pick_stream, read_limits
from gateway.cli.run_options import (
    DeliveryOption,
    GroupOption,
    ModeOption,
    StartOption,
    check_group,
    parse_start,
)
from gateway.contract.loading import load_contracts
from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import UsageError
from gateway.kafka.acls import Acl
from gateway.kafka.admin import Admin
from gateway.kafka.topics import TopicConfig, TopicSpec
from gateway.relay.access import gateway_acls
from gateway.relay.options import DEFAULT_GROUP_PREFIX, Delivery, Start, group_of
from gateway.relay.topics import wanted_topics
from gateway.triage.access import reading_acls, replay_acls
from gateway.triage.ledger import ledger_topic
from gateway.wording import printable, quoted

_LIKE_THE_RAW_TOPIC = 0
_USERS = {"run": "`gateway run`", "dlq": "`gateway dlq` and `console`", "replay": "`gateway dlq replay`"}
_PREAMBLE = """\
#!/bin/sh
# Topics and ACLs for kafka-contract-gateway. It is safe to run again.
# Its arguments go to Kafka's tools: --bootstrap-server HOST:PORT [--command-config FILE]
set -eu"""


@dataclass(frozen=True)
class _Needs:
    contract: Contract
    stream: Stream
    topics: Sequence[TopicSpec]
    assumed: bool
    """The raw topic's settings could not be read, so Kafka's defaults stand in for them."""
    acls: dict[str, list[Acl]]
    """For each key of `_USERS`."""


def _principal_option(name: str, role: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, metavar="User:NAME", help=f"Who runs {_USERS[role]}."
    )
    return option


def command(
    paths: ContractsArgument,
    stream_name: StreamOption = None,
    principal: Annotated[str, _principal_option("--principal", "run")] = "User:gateway",
    dlq_principal: Annotated[str, _principal_option("--dlq-principal", "dlq")] = "User:gateway-dlq",
    replay_principal: Annotated[
        str, _principal_option("--replay-principal", "replay")
    ] = "User:gateway-replay",
    partitions: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The raw topic's, where no broker can tell.")
    ] = None,
    group: GroupOption = DEFAULT_GROUP_PREFIX,
    start: StartOption = None,
    mode: ModeOption = None,
    delivery: DeliveryOption = Delivery.EXACTLY_ONCE,
    form: Annotated[
        Literal["text", "json", "iam"],
        typer.Option("--format", help="text is a shell script; iam is an AWS policy."),
    ] = "text",
    cluster_arn: Annotated[
        str, typer.Option("--cluster-arn", metavar="ARN", help="The MSK cluster, for --format iam.")
    ] = "",
    role: Annotated[
        Literal["run", "dlq", "replay"], typer.Option("--role", help="Whose policy, for --format iam.")
    ] = "run",
    registry: RegistryOption = None,
    bootstrap_servers: BootstrapOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Print the topics and ACLs that `gateway run` with these flags needs, and those for dead letters.

    With brokers, topics take after the raw topic, as --create-topics would make them.
    """
    check_group(group)
    principals = dict(zip(_USERS, map(_checked, (principal, dlq_principal, replay_principal)), strict=True))
    limits = read_limits(maxima)
    contracts = load_contracts(paths, limits, mode)
    for contract in contracts:
        # Among much else this refuses a topic named *, which in an ACL would mean every topic.
        require_enforceable(contract, limits)
    streams = [(contract, stream) for contract in contracts for stream in contract.streams]
    if stream_name or not streams:
        streams = [pick_stream(contracts, stream_name)]
    beginning = parse_start(start) if start else None
    connection = read_connection(bootstrap_servers, registry, properties, property_file)
    admin = (
        Admin(connection.kafka()) if "bootstrap.servers" in connection.properties and form != "iam" else None
    )
    needs = [_needs(*pair, admin, partitions, group, delivery, beginning) for pair in streams]
    if form == "iam":
        acls = [acl for each in needs for acl in each.acls.get(role, ())]
        subjects = [name for _, each in streams for name in (*each.subjects, *each.key_subjects)]
        url = connection.properties.get("registry.url", "")
        print(json.dumps(iam_policy(cluster_arn, acls, url, subjects), indent=2))
        return
    print(*(_json if form == "json" else _script)(needs, principals), sep="\n")


def _checked(principal: str) -> str:
    kind, _, name = principal.partition(":")
    if not (kind.isalpha() and name and principal.isprintable()):
        raise UsageError(f"the principal {quoted(principal)} must be TYPE:NAME, such as User:gateway")
    return principal


def _needs(
    contract: Contract,
    stream: Stream,
    admin: Admin | None,
    partitions: int | None,
    prefix: str,
    delivery: Delivery,
    start: Start | None,
) -> _Needs:
    group = group_of(stream, prefix)
    acls = {"run": list(gateway_acls(stream, group, delivery, start))}
    if stream.mode is Mode.OBSERVE:
        return _Needs(contract, stream, [], False, acls)
    acls |= {"dlq": list(reading_acls(stream)), "replay": list(replay_acls(stream))}
    found = admin.partitions(stream.raw_topic) if admin else None
    if found and partitions and found != partitions:
        raise UsageError(f"--partitions is {partitions}, and {stream.raw_topic} has {found}; leave it out")
    raw = admin.config(stream.raw_topic) if admin and found else None
    count = found or partitions or _LIKE_THE_RAW_TOPIC
    topics = [] if found else [TopicSpec(stream.raw_topic, count)]
    topics += [*wanted_topics(contract, stream, group, count, raw or TopicConfig()), ledger_topic(stream)]
    return _Needs(contract, stream, topics, raw is None, acls)


def _json(needs: Sequence[_Needs], principals: dict[str, str]) -> Iterator[str]:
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


def _script(needs: Sequence[_Needs], principals: dict[str, str]) -> Iterator[str]:
    yield _PREAMBLE
    if any(topic.partitions == _LIKE_THE_RAW_TOPIC for each in needs for topic in each.topics):
        yield ': "${PARTITIONS:?set it to the number of partitions of the raw topic}"'
    for each in needs:
        yield "\n" + _comment(f"== {each.stream.topic} ({each.contract.id}), in {each.stream.mode} mode ==")
        if each.assumed:
            yield "# Settings assume Kafka's defaults on the raw topic. Give -b to follow its own."
        yield from map(_topic_command, each.topics)
        for role, acls in each.acls.items():
            yield f"\n# -- For {_USERS[role]} --"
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
