"""The flags, variables and file that say how to reach Kafka and the registry."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from gateway.errors import Place, UsageError
from gateway.kafka.settings import KafkaSettings, canonical, is_secret
from gateway.registry.settings import RegistrySettings
from gateway.textfiles import read_text
from gateway.wording import did_you_mean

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

_REGISTRY_KEYS = tuple(
    f"registry.{key}"
    for key in ("url", "username", "password", "token", "ca", "certificate", "key", "key.password", "timeout")
)
_CONFLUENT_KEYS = {"schema.registry.url": "registry.url", "bearer.auth.token": "registry.token"}
_FILE_SUFFIX = ".file"
_KEY = re.compile(r"[a-z][a-z0-9._]*")
# What Kubernetes puts into every pod for a Service named gateway-kafka or gateway-registry.
_SERVICE_LINK = re.compile(r"(.*_)?(SERVICE_(HOST|PORT.*)|PORT(_[0-9]+_.*)?)")


@dataclass(frozen=True)
class Connection:
    properties: Mapping[str, str] = field(repr=False)

    def kafka(self, brokers: str | None = None) -> KafkaSettings:
        """`brokers` serves where the user gave none."""
        properties = {key: value for key, value in self.properties.items() if key not in _REGISTRY_KEYS}
        address = properties.get("bootstrap.servers") or brokers
        if not address:
            raise UsageError("no brokers are given; use -b HOST:PORT or set GATEWAY_BOOTSTRAP_SERVERS")
        return KafkaSettings(properties | {"bootstrap.servers": address})

    def registry(self) -> RegistrySettings | None:
        url, username, password, token, ca, certificate, key, key_password, timeout = (
            self.properties.get(name) or None for name in _REGISTRY_KEYS
        )
        if url is None:
            return None
        if (username is None) != (password is None):
            raise UsageError("give both registry.username and registry.password, or neither")
        if timeout and not (re.fullmatch(r"[0-9]{1,2}(\.[0-9]+)?", timeout) and float(timeout)):
            raise UsageError("registry.timeout must be a number of seconds above 0 and under 100")
        return RegistrySettings(
            url,
            basic_auth=username and f"{username}:{password}",
            bearer_token=token,
            ca_file=Path(ca) if ca else None,
            certificate_file=Path(certificate) if certificate else None,
            key_file=Path(key) if key else None,
            key_password=key_password,
            timeout=float(timeout or 5),
        )


def read_connection(
    bootstrap_servers: str | None, registry: str | None, properties: Sequence[str] | None, file: Path | None
) -> Connection:
    """Flags beat variables, which beat the file."""
    flags = dict(_pair(text, "-X") for text in properties or ())
    named = {"bootstrap.servers": bootstrap_servers, "registry.url": registry}
    layers = [_from_file(file) if file else {}, _from_environment(os.environ), flags]
    merged: dict[str, str] = {}
    for layer in (*layers, {key: value for key, value in named.items() if value}):
        for key, value in layer.items():
            merged |= _understood(key, value)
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


def _understood(key: str, value: str) -> dict[str, str]:
    """A property under our name for it, with its value read from a file if that is asked."""
    bare = key.removesuffix(_FILE_SUFFIX)
    if bare != key and (is_secret(bare) or bare.endswith((".username", ".token", ".user.info"))):
        key, value = bare, _read_secret(key, value)
    key = _CONFLUENT_KEYS.get(key) or canonical(key)
    if key.endswith("basic.auth.user.info"):
        username, _, password = value.partition(":")
        return {"registry.username": username, "registry.password": password}
    if key.endswith("auth.credentials.source"):
        return {}
    if key.startswith("registry.") and key not in _REGISTRY_KEYS:
        hint = did_you_mean(key, _REGISTRY_KEYS) or f"; there are {', '.join(_REGISTRY_KEYS)}"
        raise UsageError(f"there is no setting {key}{hint}")
    return {key: value}


def _read_secret(key: str, path: str) -> str:
    try:
        return read_text(Path(path), 1024 * 1024).rstrip("\n")
    except UsageError:
        # Neither is the path quoted: it may be the secret itself, given to the wrong key.
        raise UsageError(f"{key} does not name a text file that can be read") from None
