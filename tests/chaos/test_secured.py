"""Encrypted and authenticated connections, with the ACLs that `gateway provision` prints and no others."""

from base64 import b64encode

import pytest

from tests.support.gateway import Gateway
from tests.support.pipeline import FIELDS, KEYED_FIELDS, Pipeline, order, orders
from tests.support.registries import prefix
from tests.support.secured import KEY_PASSWORD, acl, as_flags

pytestmark = pytest.mark.kafka

LOUD = ["--log-level", "debug", "--debug", "-X", "debug=all"]


class Site(Pipeline):
    """A stream whose topics and ACLs are made from `provision`'s output, and a user for it."""

    def __init__(self, broker, folder, cli):
        super().__init__(broker, folder)
        self.cli = cli
        self.login = broker.new_user()
        self.principal = f"User:{self.login['sasl.username']}"
        self.write(KEYED_FIELDS)
        self.create()

    def provision(self, *flags, role="run"):
        """The ACLs that were applied, by operation and by what they are on."""
        who = {"run": "--principal", "dlq": "--dlq-principal", "replay": "--replay-principal"}[role]
        arguments = self.contract, "-b", self.kafka.address, who, self.principal, "--format", "json", *flags
        lines, acls = self.cli("provision", *arguments).json_lines, {}
        for line in lines:
            if line["kind"] == "topic":
                self.kafka.create(line["name"], partitions=line["partitions"], config=line["config"])
            elif line["role"] == role:
                what = line["resource"].replace("-", "_"), line["name"], line["pattern"]
                name = f"{line['operation']} {line['resource']} {line['name'].replace(self.clean, 'T')}"
                acls[name] = line["required"], acl(line["principal"], line["operation"], *what)
        self.kafka.add_acls([binding for _, binding in acls.values()])
        return acls

    def run(self, *flags, login=None, env=None):
        arguments = self.contract, "--exit-at-end", *as_flags(login or self.login), *flags
        self.gateways.append(Gateway(self.folder, *arguments, env=env))
        return self.gateways[-1]

    def dlq_command(self, *arguments):
        return self.cli("dlq", *arguments, self.contract, "--format", "json", *as_flags(self.login))


@pytest.fixture
def site(broker, tmp_path, cli):
    made = Site(broker, tmp_path, cli)
    yield made
    made.close()


def required(acls):
    return {name: binding for name, (needed, binding) in acls.items() if needed}


def keep_only_required(broker, acls):
    for name in acls.keys() - required(acls).keys():
        broker.remove_acl(acls[name][1])


def tls(broker, listener, **more):
    ca = broker.certificates / "ca.pem"
    return {
        "bootstrap.servers": broker.at(listener),
        "security.protocol": "SSL",
        "ssl.ca.location": ca,
        **more,
    }


def mutual_tls(broker, name="client"):
    certificate, key = (broker.certificates / f"{name}.{kind}" for kind in ("pem", "key"))
    own = {"ssl.certificate.location": certificate, "ssl.key.location": key, "ssl.key.password": KEY_PASSWORD}
    return tls(broker, "MUTUAL", **own)


def scram_over_tls(site):
    return site.login | tls(site.kafka, "SCRAMTLS") | {"security.protocol": "SASL_SSL"}


@pytest.mark.parametrize("way", ["TLS", "mutual TLS", "SCRAM over TLS"])
def test_records_pass_a_secured_listener_and_no_secret_is_logged(site, broker, way):
    logins = {
        "TLS": tls(broker, "TLS"),
        "mutual TLS": mutual_tls(broker),
        "SCRAM over TLS": scram_over_tls(site),
    }
    if way == "mutual TLS":
        site.principal = "User:CN=client"
    site.provision()
    site.send([order(1), order(1), order(2, -1)])
    gateway = site.run(*LOUD, login=logins[way])
    assert gateway.wait() == 0
    assert (site.forwarded(1), site.codes(2)) == ([order(1)], ["duplicate", "range"])
    assert gateway.events("librdkafka")
    assert "hunter2" not in gateway.log
    assert not gateway.events("topic_unchecked")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("password", "invalid credentials"),
        ("authority", "certificate verify failed"),
        ("no certificate", "check sasl.* and ssl.*"),
        ("key password", "ssl.key.location"),
    ],
)
def test_a_failed_login_exits_2_with_its_cause_and_no_secret(site, broker, mistake, words):
    login = {
        "password": scram_over_tls(site) | {"sasl.password": "wrong-hunter2"},
        "authority": scram_over_tls(site) | {"ssl.ca.location": broker.certificates / "stranger.pem"},
        "no certificate": tls(broker, "MUTUAL"),
        "key password": mutual_tls(broker) | {"ssl.key.password": "wrong-hunter2"},
    }[mistake]
    gateway = site.run(*(flag for flag in LOUD if flag != "--debug"), login=login)
    assert gateway.wait() == 2
    assert words in gateway.log.splitlines()[-1]
    assert "hunter2" not in gateway.log


def test_no_secret_is_shown_when_a_registry_repeats_it_back(site, broker, registry):
    site.write(FIELDS, format="json", framing="registry")
    site.principal = "User:CN=client"
    site.provision()
    key, basic = (broker.certificates / "client.key").read_text(), b64encode(b"me:hunter2").decode()
    login = {name: value for name, value in mutual_tls(broker).items() if name != "ssl.key.location"}
    secrets = {"KAFKA_SSL_KEY_PEM": key, "REGISTRY_USERNAME": "me", "REGISTRY_PASSWORD": "hunter2"}
    env = {f"GATEWAY_{name}": value for name, value in secrets.items()}
    registry.authorization = f"Basic {basic}"
    site.send([prefix(registry.register(f"{site.raw}-value", {"type": "object"}, "json")) + order(1)])
    accepted = site.run("--registry", registry.url, *LOUD, login=login, env=env)
    assert (accepted.wait(), len(site.forwarded(1))) == (0, 1)

    registry.authorization = "Basic another"
    refused = site.run("--registry", registry.url, *LOUD, login=login, env=env)
    assert refused.wait() == 1
    assert "Traceback" in refused.log and "401" in refused.log
    for secret in ("hunter2", basic, key.splitlines()[1]):
        assert secret not in accepted.log + refused.log


def test_each_required_acl_of_the_gateway_is_needed_and_a_denial_loses_nothing(site, broker):
    broker.commit(f"before-{site.clean}", site.raw, {0: 0})
    flags = "--start", f"group:before-{site.clean}"
    acls = site.provision(*flags)
    keep_only_required(broker, acls)
    # Only a new group looks at the other's offsets, and only an old one has keys to restore.
    names = sorted(required(acls), key=lambda name: not name.startswith("Describe group"))
    assert len(names) == 8
    for number, name in enumerate(names):
        site.send([order(number), order(number, -1)])
        broker.remove_acl(acls[name][1])
        denied = site.run(*flags, "-X", "transaction.timeout.ms=4000")
        denied.until(lambda g=denied: g.process.poll() is not None or g.events("paused"), f"want of {name}")
        if denied.events("paused"):
            denied.stop()
        assert denied.wait() == (0 if denied.events("paused") else 2), name
        assert "authoriz" in denied.log.lower(), name
        broker.add_acls([acls[name][1]])
        if name in (names[0], names[-1]):
            assert site.run(*flags).wait() == 0
    assert (site.forwarded(8), site.codes(8)) == (orders(range(8)), ["range"] * 8)


def test_the_optional_acls_of_the_gateway_only_let_it_check_settings(site, broker):
    acls = site.provision()
    assert {name.split()[0] for name in acls.keys() - required(acls).keys()} == {"DescribeConfigs"}
    keep_only_required(broker, acls)
    site.send([order(1)])
    gateway = site.run()
    assert (gateway.wait(), site.forwarded(1)) == (0, [order(1)])
    assert len(gateway.events("topic_unchecked")) == 3

    broker.admin.delete_consumer_groups([site.group])[site.group].result()
    again = site.run()
    assert again.wait() == 2
    assert "could all be forwarded again" in again.log


@pytest.mark.parametrize(
    ("flags", "count", "forwarded"),
    [(("--mode", "observe"), 2, None), (("--mode", "warn"), 7, 2), (("--delivery", "at-least-once"), 6, 1)],
)
def test_other_modes_run_with_their_own_acls(site, flags, count, forwarded):
    assert len(required(site.provision(*flags))) == count
    site.send([order(1), order(2, -1)])
    gateway = site.run(*flags)
    assert gateway.wait() == 0
    assert gateway.events("stopped")[0]["forwarded"] == 1
    assert forwarded is None or len(site.forwarded(forwarded)) == forwarded


def test_a_reader_of_dead_letters_needs_one_acl_and_cannot_replay(site, broker):
    acls = site.provision(role="dlq")
    site.send([order(1, -1)])
    site.drain()
    assert site.dlq_command("list").err == ""
    site.write(FIELDS[:1])
    assert site.dlq_command("replay", "--execute").status == 2

    keep_only_required(broker, acls)
    listed = site.dlq_command("list")
    assert (listed.status, listed.json_lines[0]["value"]["id"]) == (0, 1)
    assert ".ledger" in listed.err
    [binding] = required(acls).values()
    broker.remove_acl(binding)
    assert "gateway provision" in site.dlq_command("list").err


def test_each_required_acl_of_a_replay_is_needed_and_a_denial_repeats_nothing(site, broker):
    acls = site.provision(role="replay")
    assert len(required(acls)) == 5
    site.send(orders(range(6), amount=-1))
    site.drain()
    site.write(FIELDS[:1])
    replay = "replay", "--execute", "--state", "open", "--limit", "1"
    assert site.dlq_command(*replay).json_lines[-1]["summary"]["sent"] == 1
    keep_only_required(broker, acls)
    for name, binding in required(acls).items():
        broker.remove_acl(binding)
        denied = site.dlq_command(*replay)
        assert denied.status == 2 and "gateway provision" in denied.err, (name, denied.err)
        broker.add_acls([binding])
        allowed = site.dlq_command(*replay)
        assert allowed.status == 0, (name, allowed.err)
    assert broker.values(site.raw, 12) == orders(range(6), amount=-1) * 2
