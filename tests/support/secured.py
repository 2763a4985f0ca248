"""A broker as platform teams run it: TLS, mutual TLS, SCRAM, and nothing allowed without an ACL."""

import subprocess

from confluent_kafka import Producer
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.support.broker import QUICK_GROUPS, Broker
from tests.support.environment import tool
from tests.support.topics import PATIENCE, eventually, unique

KEY_PASSWORD = "hunter2"

_LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SCRAMTLS": "SASL_SSL", "SCRAM": "SASL_PLAINTEXT"}
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"


class SecuredBroker(Broker):
    """Whoever gives no name, as `Cluster`'s own methods do, may do anything."""

    def __init__(self, folder):
        self.certificates = folder / "certificates"
        make_certificates(self.certificates)
        settings = {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.scram.scram-sha-512.sasl.jaas.config": _SCRAM,
            "listener.name.scramtls.scram-sha-512.sasl.jaas.config": _SCRAM,
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.certificates / "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificates / "ca.pem",
            **QUICK_GROUPS,
            # A lone node that hands over its partitions leaves them leaderless, and Kafka 4.4 then ends
            # transactions without writing their markers (KAFKA-20734). docs/delivery.md has the symptoms.
            "controlled.shutdown.enable": "false",
            # A node that was killed may register again only once its old session has ended.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
        }
        super().__init__(folder, settings, listeners=_LISTENERS)

    def at(self, listener):
        return f"127.0.0.1:{self.ports[listener]}"

    def new_user(self):
        """The client properties of a new SCRAM user who is allowed nothing."""
        name, password = unique("user"), unique("hunter2")
        kind = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        credentials = UserScramCredentialUpsertion(name, kind, password.encode())
        self.admin.alter_user_scram_credentials([credentials])[name].result(PATIENCE)
        login = {
            "bootstrap.servers": self.at("SCRAM"),
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "SCRAM-SHA-512",
            "sasl.username": name,
            "sasl.password": password,
        }
        Producer({**login, "log_level": 0}).list_topics("absent", PATIENCE)
        return login

    def new_trusted_user(self):
        login = self.new_user()
        self.add_acls(everything_for(f"User:{login['sasl.username']}"))
        return login

    def add_acls(self, acls):
        for future in self.admin.create_acls(acls).values():
            future.result(PATIENCE)
        eventually(lambda: all(map(self._has, acls)), "the ACLs to apply")

    def remove_acl(self, acl):
        for future in self.admin.delete_acls([_matching(acl)]).values():
            future.result(PATIENCE)
        eventually(lambda: not self._has(acl), "the ACL to go")

    def _has(self, acl):
        return self.admin.describe_acls(_matching(acl)).result(PATIENCE)


def acl(principal, operation, resource, name, pattern="literal", permission="allow"):
    operation = operation.replace("DescribeConfigs", "describe_configs")
    return AclBinding(resource, name, pattern, principal, "*", operation, permission)


def everything_for(principal):
    return [acl(principal, "all", resource, "*") for resource in ("topic", "group", "transactional_id")]


def as_flags(properties):
    return [word for key, value in properties.items() for word in ("-X", f"{key}={value}")]


def _matching(acl):
    resource = acl.restype, acl.name, acl.resource_pattern_type
    return AclBindingFilter(*resource, acl.principal, acl.host, acl.operation, acl.permission_type)


def make_certificates(folder):
    folder.mkdir(parents=True)

    def make(name, *options):
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2 -subj /CN={name}"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = [tool("openssl"), *request.split(), *files, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca", "-nodes", "-addext", "keyUsage=keyCertSign")
    make("server", "-nodes", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("client", "-passout", f"pass:{KEY_PASSWORD}", *signed)
    make("stranger", "-nodes")
    parts = [(folder / name).read_text() for name in ("server.key", "server.pem")]
    (folder / "keystore.pem").write_text("".join(parts))
