"""Credentials and TLS."""

import ssl
import traceback
from base64 import b64encode

import pytest

from gateway.errors import GatewayError, OutageError, UsageError
from gateway.formats.source import Format, SchemaSource
from gateway.registry.confluent import ConfluentRegistry
from gateway.registry.settings import RegistrySettings
from tests.support.broker import free_port
from tests.support.registries import FaultyRegistry
from tests.support.secured import make_certificates

PASSWORD = "hunter2/@:ü"
IN_URL = "hunter2%2F%40%3A%C3%BC"
BASIC = b64encode(f"gateway:{PASSWORD}".encode()).decode()


def read(settings):
    with ConfluentRegistry(settings) as client:
        return client.version_numbers("s")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    make_certificates(folder := tmp_path_factory.mktemp("tls") / "certificates")
    return folder


def tls_registry(certificates, name="server", *, mutual=False):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem")
    context.load_cert_chain(certificates / f"{name}.pem", certificates / f"{name}.key", "hunter2")
    context.verify_mode = ssl.CERT_REQUIRED if mutual else ssl.CERT_NONE
    registry = FaultyRegistry(tls=context)
    registry.store.register("s", {"schema": '"int"'})
    return registry


def test_basic_auth_comes_from_settings_or_the_url(registry):
    registry.register("s", '"int"')
    registry.authorization = f"Basic {BASIC}"

    assert read(RegistrySettings(registry.url, basic_auth=f"gateway:{PASSWORD}")) == [1]
    assert read(RegistrySettings(registry.url.replace("//", f"//gateway:{IN_URL}@"))) == [1]
    with pytest.raises(OutageError, match=r"answered 401 .* check the registry's credentials"):
        read(RegistrySettings(registry.url))


def test_bearer_token_is_sent_without_its_files_newline(registry):
    registry.register("s", '"int"')
    registry.authorization = "Bearer abc.def"
    assert read(RegistrySettings(registry.url, bearer_token="abc.def\n")) == [1]


def test_private_ca_is_trusted_only_when_given(certificates):
    with tls_registry(certificates) as registry:
        assert read(RegistrySettings(registry.url, ca_file=certificates / "ca.pem")) == [1]
        with pytest.raises(OutageError, match="if a private CA signed it"):
            read(RegistrySettings(registry.url))


def test_certificate_for_another_host_is_refused(certificates):
    with tls_registry(certificates, "client") as registry, pytest.raises(OutageError, match="mismatch"):
        read(RegistrySettings(registry.url, ca_file=certificates / "ca.pem"))


def test_client_certificate_opens_mutual_tls(certificates):
    ca = {"ca_file": certificates / "ca.pem"}
    own = {"certificate_file": certificates / "client.pem", "key_file": certificates / "client.key"}
    with tls_registry(certificates, mutual=True) as registry:
        assert read(RegistrySettings(registry.url, **ca, **own, key_password="hunter2")) == [1]
        with pytest.raises(OutageError):
            read(RegistrySettings(registry.url, **ca))
        with pytest.raises(UsageError, match="the key's password"):
            read(RegistrySettings(registry.url, **ca, **own))


def test_missing_ca_file_is_named(registry, tmp_path):
    with pytest.raises(UsageError, match=r"absent\.pem as the registry's CA"):
        read(RegistrySettings(registry.url, ca_file=tmp_path / "absent.pem"))


@pytest.mark.parametrize(
    ("url", "credentials", "raised"),
    [
        ("http://{host}", {"basic_auth": f"gateway:{PASSWORD}"}, OutageError),
        ("http://{host}", {"bearer_token": "hunter2"}, OutageError),
        (f"http://gateway:{IN_URL}@{{host}}", {}, OutageError),
        ("http://gateway:hunter2@{closed}", {}, OutageError),
        ("http://{host}", {"basic_auth": "hunter2"}, UsageError),
        ("http://{host}", {"bearer_token": "hunter2\nmore"}, UsageError),
        ("http://{host}", {"basic_auth": "a:hunter2", "bearer_token": "hunter2"}, UsageError),
        ("gateway:hunter2@{host}", {}, UsageError),
        ("http://gateway:hunter2/x@{host}", {}, UsageError),
        ("http://gateway:12/hunter2@{host}", {}, UsageError),
        ("http://gateway:12,hunter2@{host}", {}, UsageError),
        ("http://{host}?token=hunter2", {}, UsageError),
    ],
)
def test_no_error_or_log_holds_a_secret(registry, caplog, url, credentials, raised):
    caplog.set_level("DEBUG")
    registry.authorization = "Bearer another"
    url = url.format(host=registry.url.removeprefix("http://"), closed=f"127.0.0.1:{free_port()}")
    settings = RegistrySettings(url, **credentials)

    with pytest.raises(GatewayError) as caught, ConfluentRegistry(settings) as client:
        client.register("s", SchemaSource(Format.AVRO, '"int"', "test"))

    shown = "".join(traceback.format_exception(caught.value)) + repr(vars(caught.value))
    shown += repr(settings) + caplog.text
    assert isinstance(caught.value, raised)
    assert "hunter2" not in shown
    assert BASIC not in shown
