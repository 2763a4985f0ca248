import pytest
from confluent_kafka import Producer

from gateway.cli.connection import read_connection
from gateway.errors import UsageError
from gateway.kafka.settings import KafkaSettings

SECRET = "hunter2-secret"


def connection(*properties, file=None, brokers="127.0.0.1:9092", registry=None):
    return read_connection(brokers, registry, properties, file)


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    file = tmp_path / "client.properties"
    file.write_text(
        "\ufeff# a comment\r\nmetadata.broker.list = file:1\r\n"
        "client.id=file\r\nclient.rack=file\r\nlinger.ms=7\r\n"
    )
    monkeypatch.setenv("GATEWAY_KAFKA_CLIENT_ID", "variable")
    monkeypatch.setenv("GATEWAY_KAFKA_CLIENT_RACK", "variable")
    monkeypatch.setenv("GATEWAY_BOOTSTRAP_SERVERS", "variable:1")
    assert connection("client.id=flag", file=file, brokers=None).kafka().properties == {
        "bootstrap.servers": "variable:1",
        "client.id": "flag",
        "client.rack": "variable",
        "linger.ms": "7",
    }


def test_variables_that_are_not_settings_are_left_alone(monkeypatch):
    for name in ("TEST_KAFKA", "KAFKA_PORT", "KAFKA_SERVICE_HOST", "REGISTRY_PORT_8081_TCP_ADDR"):
        monkeypatch.setenv(f"GATEWAY_{name}", "x")
    assert connection().properties == {"bootstrap.servers": "127.0.0.1:9092"}


def test_secrets_come_from_files_and_are_never_shown(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text(SECRET + "\n")
    monkeypatch.setenv("GATEWAY_KAFKA_SASL_PASSWORD_FILE", str(tmp_path / "secret"))
    monkeypatch.setenv("GATEWAY_REGISTRY_TOKEN_FILE", str(tmp_path / "secret"))
    found = connection("registry.ca=ca.pem", registry="https://registry.example.com")
    kafka, registry = found.kafka(), found.registry()
    assert kafka.properties == {"bootstrap.servers": "127.0.0.1:9092", "sasl.password": SECRET}
    assert (registry.bearer_token, registry.ca_file.name) == (SECRET, "ca.pem")
    assert SECRET not in repr([found, kafka, registry, kafka.redact(f"bad {SECRET}")])


def test_confluents_names_for_the_registry_are_understood():
    names = ["schema.registry.url=https://r.example.com", "basic.auth.credentials.source=USER_INFO"]
    found = connection(*names, "basic.auth.user.info=key:a:b")
    assert (found.registry().url, found.registry().basic_auth) == ("https://r.example.com", "key:a:b")
    assert list(found.kafka().properties) == ["bootstrap.servers"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        (SECRET, "must be KEY=VALUE"),
        (f"sasl.password.file={SECRET}", "does not name a text file"),
        (f"sasl.pasword={SECRET}", "sasl.pasword"),
        (f"registry.pasword={SECRET}", 'did you mean "registry.password"'),
        (f"registry.password={SECRET}", "give both"),
        ("registry.timeout=0", "above 0"),
    ],
)
def test_a_mistaken_setting_is_named_without_its_value(setting, words):
    with pytest.raises(UsageError, match=words) as raised:
        found = connection(setting, registry="https://registry.example.com")
        found.registry()
        found.kafka().client(Producer)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    "setting",
    [
        "acks=1",
        "topic.request.required.acks=0",
        "enable.idempotence=false",
        "enable.auto.commit=true",
        "auto.commit.enable=true",
        "isolation.level=read_uncommitted",
        "auto.offset.reset=latest",
        "transactional.id=shared",
        "group.id=mine",
    ],
)
def test_settings_that_break_the_guarantee_are_refused_in_every_spelling(setting):
    with pytest.raises(UsageError, match="remove the Kafka setting"):
        connection(setting).kafka().refuse_unsafe()


def test_safe_values_of_guarded_settings_pass_and_ours_stand():
    settings = KafkaSettings({"acks": "ALL", "enable.auto.commit": "false", "linger.ms": "9"})
    settings.refuse_unsafe()
    given = settings.client(dict, {"linger.ms": 1}, {"enable.auto.commit": False})
    assert (given["linger.ms"], given["enable.auto.commit"]) == ("9", False)
