"""The flags, variables and file that say how to reach Kafka and the registry."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.registry_options import REGISTRY_KEYS, USER_INFO, registry_key, registry_settings
from gateway.errors import Place, UsageError
from gateway.kafka.settings import KafkaSettings, canonical, is_secret
from gateway.kafka.signing_in import PROVIDER, REGION, msk_region
from gateway.registry.settings import RegistrySettings
from gateway.secrets import FileSecret
from gateway.textfiles import read_text

BootstrapOption = Annotated[
    str | None,
    typer.Option(
        "-b", "--bootstrap-servers", metavar="HOST:PORT", help="Brokers; also GATEWAY_BOOTSTRAP_SERVERS."
    ),
]
RegistryOption = Annotated[
    str | None, typer.Option("--registry", metavar="URL", help="The schema registry; also GATEWAY_REGISTRY.")
]
PropertyOption = Annotated[
    list[str] | None,
    typer.Option(
        "-X",
        metavar="KEY=VALUE",
        help="A librdkafka or registry.* property; also GATEWAY_KAFKA_<KEY> and GATEWAY_REGISTRY_<KEY>. "
        "Add .file to a secret's key to read it from a file.",
    ),
]
PropertyFileOption = Annotated[
    Path | None, typer.Option("-F", metavar="FILE", help="Such properties, one KEY=VALUE a line.")
]

_LOGIN = ("registry.username", "registry.password")
_FILE_SUFFIX = ".file"
_KEY = re.compile(r"[a-z][a-z0-9._]*")
# What Kubernetes puts into every pod for a Service named gateway-kafka or gateway-registry.
_SERVICE_LINK = re.compile(r"(.*_)?(SERVICE_(HOST|PORT.*)|PORT(_[0-9]+_.*)?)")


@dataclass(frozen=True)
class Connection:
    properties: Mapping[str, str] = field(repr=False)

    def kafka(self, brokers: str | None = None) -> KafkaSettings:
        """Returns the Kafka settings. `brokers` serves where the user gave none."""
        properties = {
            key: value for key, value in self.properties.items() if key not in (*REGISTRY_KEYS, USER_INFO)
        }
        address = properties.get("bootstrap.servers") or brokers
        if not address:
            raise UsageError("no brokers are given; use -b HOST:PORT or set GATEWAY_BOOTSTRAP_SERVERS")
        return KafkaSettings(properties | {"bootstrap.servers": address})

    def registry(self) -> RegistrySettings | None:
        return registry_settings(self.properties)


def read_connection(
    bootstrap_servers: str | None, registry: str | None, properties: Sequence[str] | None, file: Path | None
) -> Connection:
    """Merges the connection's settings. Flags beat variables, which beat the file."""
    flags = dict(_pair(text, "-X") for text in properties or ())
    named = {"bootstrap.servers": bootstrap_servers, "registry.url": registry}
    layers = [_from_file(file) if file else {}, _from_environment(os.environ), flags]
    merged: dict[str, str] = {}
    for layer in (*layers, {key: value for key, value in named.items() if value}):
        for key, value in layer.items():
            _take(merged, key, value)
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if region and PROVIDER in merged and not msk_region(merged.get("bootstrap.servers", "")):
        merged.setdefault(REGION, region)
    return Connection(merged)


def _from_file(path: Path) -> dict[str, str]:
    lines = enumerate(map(str.strip, read_text(path, 1024 * 1024).split("\n")), 1)
    return dict(
        _pair(line, "the line", Place(path, number))
        for number, line in lines
        if line and not line.startswith(("#", "!"))
    )


def _pair(text: str, what: str, place: Place | None = None) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not _KEY.fullmatch(key.strip()):
        # It is not quoted: it may be a secret that lost its key.
        raise UsageError(f"{what} must be KEY=VALUE, such as security.protocol=SASL_SSL", place)
    return key.strip(), value.lstrip()


def _from_environment(environment: Mapping[str, str]) -> dict[str, str]:
    found = {}
    for variable, value in sorted(environment.items()):
        for prefix, scope in (("GATEWAY_KAFKA_", ""), ("GATEWAY_REGISTRY_", "registry.")):
            name = variable.removeprefix(prefix)
            if value and name != variable and not _SERVICE_LINK.fullmatch(name):
                found[scope + name.lower().replace("_", ".").replace("log.level", "log_level")] = value
    for variable, key in (("BOOTSTRAP_SERVERS", "bootstrap.servers"), ("REGISTRY", "registry.url")):
        if value := environment.get(f"GATEWAY_{variable}", ""):
            found[key] = value
    return found


def _take(merged: dict[str, str], key: str, value: str) -> None:
    """Adds a property under our name for it, with its value read from a file if that is asked."""
    bare = key.removesuffix(_FILE_SUFFIX)
    if bare != key and (
        is_secret(bare) or bare.endswith((".username", ".token", ".user.info", "auth.client.id"))
    ):
        key, value = bare, FileSecret.read(key, Path(value))
    name = registry_key(key)
    if name == USER_INFO:
        merged |= dict(zip(_LOGIN, value.partition(":")[::2], strict=True))
    elif name in _LOGIN:
        merged.pop(USER_INFO, None)  # A later layer has changed a half of it.
    if name != "":
        merged[name or canonical(key)] = value
