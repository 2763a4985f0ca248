"""Tokens that end, passwords that rotate and services that refuse things, on Apache Kafka."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from gateway.cli.connection import read_connection
from gateway.errors import UsageError
from gateway.kafka.services import likely_refusals
from tests.support.aws import SECRET_KEY
from tests.support.broker import Broker, class_path, require_kafka
from tests.support.environment import ROOT, tool
from tests.support.identity import CLIENT_SECRET, SESSION_TOKEN, GuardedRegistry, IdentityProvider
from tests.support.limited import LimitedService
from tests.support.pipeline import FIELDS, Pipeline, order, orders
from tests.support.registries import prefix
from tests.support.secured import as_flags
from tests.support.topics import PATIENCE

pytestmark = pytest.mark.kafka

LOUD = ["--log-level", "debug", "--debug", "-X", "debug=security,broker,conf"]
OAUTH = "org.apache.kafka.common.security.oauthbearer.OAuthBearer"
SHORT_IAM_TOKENS = (
    "import aws_msk_iam_sasl_signer.MSKAuthTokenProvider as signer\nsigner.DEFAULT_TOKEN_EXPIRY_SECONDS = 30"
)


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider(lifetime=30) as running:
        yield running


@pytest.fixture(scope="module")
def broker(provider, tmp_path_factory):
    require_kafka()
    folder, keys = tmp_path_factory.mktemp("broker"), f"{provider.url}/keys"
    compiler = [tool("java"), "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-d", folder]
    jars = ":".join(map(str, Path(class_path()).parent.glob("kafka-clients*.jar")))
    subprocess.run([*compiler, "-cp", jars, ROOT / "tests/support/IamValidator.java"], check=True)
    login = f'{OAUTH}LoginModule required unsecuredLoginStringClaim_sub="broker";'
    settings = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        # With this, the broker ends a connection whose token has ended.
        "connections.max.reauth.ms": 3_600_000,
        "sasl.oauthbearer.jwks.endpoint.url": keys,
        "sasl.oauthbearer.expected.audience": "kafka",
        "sasl.oauthbearer.expected.issuer": provider.url,
        "sasl.oauthbearer.clock.skew.seconds": 0,
        "listener.name.oidc.oauthbearer.sasl.jaas.config": login,
        "listener.name.oidc.oauthbearer.sasl.server.callback.handler.class": (
            f"{OAUTH}ValidatorCallbackHandler"
        ),
        "listener.name.iam.oauthbearer.sasl.jaas.config": login,
        "listener.name.iam.oauthbearer.sasl.server.callback.handler.class": "IamValidator",
        "listener.name.scram.sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.scram.scram-sha-512.connections.max.reauth.ms": 2000,
        "listener.name.scram.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
    }
    options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", f"-Diam.url={provider.url}/iam/"]
    options.append(f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}")
    listeners = dict.fromkeys(("OIDC", "IAM", "SCRAM"), "SASL_PLAINTEXT") | {"LIMITED": "PLAINTEXT"}
    made = Broker(folder, settings, listeners=listeners, java_options=options)
    with LimitedService() as made.limited:
        made.limited.upstream = made.ports["LIMITED"]
        own = made.settings["listeners"]
        made.settings["advertised.listeners"] = own.replace(
            f"127.0.0.1:{made.ports['LIMITED']}", made.limited.address
        )
        with made:
            yield made


@pytest.fixture
def new_stream(broker, tmp_path):
    made = []

    def make():
        made.append(Pipeline(broker, tmp_path))
        made[-1].create()
        return made[-1]

    yield make
    for each in made:
        each.close()


def at(broker, listener, **properties):
    login = {"security.protocol": "SASL_PLAINTEXT"} | {k.replace("_", "."): v for k, v in properties.items()}
    return ["-b", f"127.0.0.1:{broker.ports[listener]}", *as_flags(login)]


def web_identity(provider, folder):
    """The variables that EKS gives a pod, with tokens for MSK that last 30 seconds instead of 900."""
    (folder / "token").write_text("of the service account")
    (folder / "sitecustomize.py").write_text(SHORT_IAM_TOKENS)
    return {
        "AWS_ACCESS_KEY_ID": "",
        "AWS_ROLE_ARN": "arn:aws:iam::111122223333:role/gateway",
        "AWS_WEB_IDENTITY_TOKEN_FILE": str(folder / "token"),
        "AWS_ENDPOINT_URL": provider.url,
        "AWS_REGION": "eu-west-1",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])),
    }


def test_tokens_renew_under_traffic_and_reach_no_log(broker, provider, new_stream, tmp_path):
    by_oidc, by_iam = new_stream(), new_stream()
    by_oidc.write(FIELDS, framing="registry")
    oidc = {
        "method": "oidc",
        "client.id": "kafka",
        "client.secret": CLIENT_SECRET,
        "token.endpoint.url": f"{provider.url}/token",
    }
    flags = as_flags({f"sasl.oauthbearer.{key}": value for key, value in oidc.items()})
    flags += as_flags(
        {"bearer.auth.credentials.source": "SASL_OAUTHBEARER_INHERIT", "bearer.auth.client.id": "schemas"}
    )
    with GuardedRegistry(provider) as registry:
        gateways = [
            by_oidc.start(
                *at(broker, "OIDC", sasl_mechanism="OAUTHBEARER"), *flags, "--registry", registry.url, *LOUD
            ),
            by_iam.start(
                *at(broker, "IAM", auth_provider="aws"), *LOUD, env=web_identity(provider, tmp_path)
            ),
        ]
        for gateway in gateways:
            gateway.ready()
        sent, ends = {by_oidc: [], by_iam: []}, time.monotonic() + 65
        while time.monotonic() < ends:
            first = len(sent[by_iam])
            # Each round has a new schema, so the registry is asked throughout.
            framing = prefix(registry.register(f"{by_oidc.raw}-value", {"title": str(first)}, "json"))
            for stream, before in ((by_oidc, framing), (by_iam, b"")):
                sent[stream] += (values := [before + each for each in orders(range(first, first + 20))])
                stream.send(values)
            time.sleep(0.5)
        for stream, values in sent.items():
            assert (stream.forwarded(len(values)), stream.dead_letters()) == (values, [])

    assert (len(provider.tokens_of("schemas")) >= 3, registry.refusals) == (True, 0)
    assert len({provider.grants[token][2] // 20 for token in provider.tokens_of("kafka")}) >= 3
    assert (len(provider.iam_tokens) >= 3, len(set(provider.iam_tokens.values()))) == (True, 1)
    for gateway in gateways:
        assert (gateway.events("paused"), gateway.stop()) == ([], 0)
        secrets = [CLIENT_SECRET, SECRET_KEY, SESSION_TOKEN, *provider.grants, *provider.iam_tokens]
        assert [each for each in secrets if each[-40:] in gateway.log] == []


@pytest.mark.parametrize("code", ["AccessDenied", "Unforeseen"])
def test_a_failure_to_get_a_token_is_told_with_its_cause(
    broker, provider, new_stream, tmp_path, monkeypatch, code
):
    stream, variables = new_stream(), web_identity(provider, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(SHORT_IAM_TOKENS.replace("30", "5"))
    gateway = stream.start(*at(broker, "IAM", auth_provider="aws"), env=variables).ready()
    with monkeypatch.context() as patch:
        patch.setattr(provider, "down", code)
        assert "The role is gone" in gateway.await_event("token_failed")["message"]
        late = stream.start(*at(broker, "IAM", auth_provider="aws"), "--wait-at-start", "1s", env=variables)
        assert (late.wait(), "cannot get a token for MSK's IAM sign-in" in late.log) == (1, True)
        stream.send([order(1)])
    stream.send([order(2)])
    assert stream.forwarded(2) == orders([1, 2])


def test_a_rotated_password_is_read_again(broker, new_stream, tmp_path):
    def rotate(password):
        kind = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        change = UserScramCredentialUpsertion("gateway", kind, password.encode())
        broker.admin.alter_user_scram_credentials([change])["gateway"].result(PATIENCE)
        (tmp_path / "password").write_text(password + "\n")

    rotate("hunter2-first")
    stream, login = new_stream(), {"sasl_username": "gateway", "sasl_password_file": tmp_path / "password"}
    gateway = stream.start(*at(broker, "SCRAM", sasl_mechanism="SCRAM-SHA-512", **login), *LOUD).ready()
    rotate("hunter2-second")
    time.sleep(5)  # The broker ends each session after two seconds.
    stream.send(orders([1, 2]))
    assert (stream.forwarded(2), "hunter2" in gateway.log) == (orders([1, 2]), False)


def test_a_service_that_refuses_something_gets_the_flag_named(broker, new_stream):
    flags = ["-b", broker.limited.address]
    for needed in ("--delivery at-least-once", "-X compression.type=none", None):
        stream = new_stream()
        stream.send([order(1, note="ok", padding=" " * 500)])
        gateway = stream.start(*flags)
        if needed:
            assert needed in gateway.await_event("paused")["message"]
            flags += needed.split()
        else:
            gateway.await_metric("records_total", 1)
        gateway.kill()


def test_event_hubs_is_told_its_flags_before_any_write():
    hub = {"bootstrap.servers": "shop.servicebus.windows.net:9093"}
    compression, transactions = likely_refusals(hub, transactions=True)
    assert ("compression.type=none" in compression, "--delivery at-least-once" in transactions) == (
        True,
        True,
    )
    assert not list(likely_refusals(hub | {"compression.type": "gzip"}, transactions=False))
    assert not list(likely_refusals({"bootstrap.servers": "127.0.0.1:9092"}, transactions=True))


def test_the_region_is_the_brokers_own_or_must_be_given(monkeypatch):
    def settings(brokers, *properties):
        """Makes no client, so nothing is contacted."""
        return read_connection(brokers, None, ["auth.provider=aws", *properties], None).kafka().client(dict)

    with pytest.raises(UsageError, match=r"set -X auth\.region"):
        settings("127.0.0.1:1")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    made = settings("b-1.shop.abc123.c2.kafka.eu-west-3.amazonaws.com:9098")
    assert (made["oauth_cb"].args, made["security.protocol"], "auth.provider" in made) == (
        ("eu-west-3",),
        "SASL_SSL",
        False,
    )
    assert made["oauth_cb"]("")[1] == pytest.approx(time.time() + 900, abs=60)
    assert settings("127.0.0.1:1")["oauth_cb"].args == ("us-east-1",)
    with pytest.raises(UsageError, match=r"remove sasl\.mechanism"):
        settings("127.0.0.1:1", "sasl.mechanism=PLAIN")
