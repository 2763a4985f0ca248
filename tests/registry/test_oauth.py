"""Tokens from an OAuth server, and secrets in files that change."""

import pickle
import traceback
from base64 import b64encode
from contextlib import closing

import pytest

from gateway.cli.connection import read_connection
from gateway.errors import OutageError, UsageError
from gateway.registry.credentials import TokenProvider
from gateway.registry.factory import connect
from tests.support.identity import CLIENT_SECRET, GuardedRegistry, IdentityProvider


@pytest.fixture
def provider():
    with IdentityProvider() as running:
        yield running


@pytest.fixture
def guarded(provider):
    with GuardedRegistry(provider) as running:
        running.register("s", '"int"')
        yield running


def settings_for(registry, *properties):
    # Workers get their settings pickled.
    return pickle.loads(pickle.dumps(read_connection(None, registry.url, properties, None).registry()))


def oauth(provider, secret=f"secret={CLIENT_SECRET}"):
    return [
        f"bearer.auth.issuer.endpoint.url={provider.url}/token",
        "bearer.auth.client.id=schemas",
        f"bearer.auth.client.{secret}",
    ]


def test_confluents_keys_give_a_token_with_the_clusters_headers(provider, guarded):
    more = [
        "credentials.source=OAUTHBEARER",
        "scope=a b",
        "logical.cluster=lsrc-1",
        "identity.pool.id=pool-2",
        "sub.claim.name=sub",
    ]
    with closing(
        connect(
            settings_for(guarded, *oauth(provider), *(f"schema.registry.bearer.auth.{each}" for each in more))
        )
    ) as client:
        assert [client.latest("s").version for _ in range(3)] == [1, 1, 1]
    [(_, scope, _)] = provider.grants.values()
    headers = guarded.last_headers
    assert (scope, headers["target-sr-cluster"], headers["Confluent-Identity-Pool-Id"]) == (
        "a b",
        "lsrc-1",
        "pool-2",
    )


def test_a_refused_token_is_renewed_once(provider, guarded):
    with closing(connect(settings_for(guarded, *oauth(provider)))) as client:
        client.latest("s")
        provider.grants.clear()
        assert (client.latest("s").version, guarded.refusals) == (1, 1)
        provider.grants.clear()
        provider.lifetime = 0.001  # Each new token is refused too.
        with pytest.raises(OutageError, match="answered 401"):
            client.latest("s")
    assert (guarded.refusals, len(provider.grants)) == (3, 1)


def test_a_token_is_renewed_before_it_ends_and_outlasts_a_short_outage(provider, guarded):
    now, settings = [0.0], settings_for(guarded, *oauth(provider))
    with closing(TokenProvider(settings.oauth, settings, lambda: now[0])) as issuer:

        def token_at(seconds):
            now[0] = seconds
            return issuer.token()

        assert token_at(0) == token_at(23) != (second := token_at(25))
        provider.down = "Closed"
        assert token_at(54) == second
        with pytest.raises(OutageError, match=r"the token server at .* answered 403"):
            token_at(56)


def test_a_wrong_secret_is_an_outage_that_a_new_file_ends(provider, guarded, tmp_path):
    (path := tmp_path / "secret").write_text("hunter2-old\n")
    with closing(connect(settings_for(guarded, *oauth(provider, f"secret.file={path}")))) as client:
        with pytest.raises(OutageError, match=r"invalid_client.*check bearer\.auth\.client\.id") as caught:
            client.latest("s")
        shown = "".join(traceback.format_exception(caught.value))
        assert ("hunter2" in shown, b64encode(b"schemas:hunter2-old").decode() in shown) == (False, False)
        path.write_text(CLIENT_SECRET + "\r\n")
        assert client.latest("s").version == 1


@pytest.mark.parametrize(
    ("properties", "content", "header"),
    [
        (["registry.token.file={}"], "{}", "Bearer {}".format),
        (
            ["registry.username=u", "registry.password.file={}"],
            "{}",
            lambda s: f"Basic {b64encode(f'u:{s}'.encode()).decode()}",
        ),
        (
            ["basic.auth.user.info.file={}"],
            "u:{}",
            lambda s: f"Basic {b64encode(f'u:{s}'.encode()).decode()}",
        ),
    ],
)
def test_a_rotated_file_is_read_again(registry, tmp_path, properties, content, header):
    def rotate(secret):
        """As the kubelet does: a new file, and a link that is swapped."""
        (tmp_path / secret).write_text(content.format(secret) + "\n", encoding="utf-8-sig")
        (tmp_path / "new").symlink_to(secret)
        (tmp_path / "new").rename(link)
        registry.authorization = header(secret)

    link = tmp_path / "secret"
    registry.register("s", '"int"')
    rotate("first")
    with closing(connect(settings_for(registry, *(each.format(link) for each in properties)))) as client:
        assert client.latest("s")
        rotate("second")
        assert client.latest("s")
        link.unlink()
        with pytest.raises(OutageError, match="does not name a text file"):
            client.latest("s")


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        (["bearer.auth.client.id=a"], r"needs bearer\.auth\.issuer\.endpoint\.url"),
        (["bearer.auth.credentials.source=CUSTOM"], "must be one of OAUTHBEARER"),
        (["bearer.auth.client.secrte=hunter2"], r'did you mean "bearer\.auth\.client\.secret"'),
        (
            [
                "bearer.auth.issuer.endpoint.url=hunter2",
                "bearer.auth.client.id=a",
                "bearer.auth.client.secret=b",
            ],
            "must look like",
        ),
    ],
)
def test_a_mistaken_setting_is_named(registry, properties, words):
    with pytest.raises(UsageError, match=words) as caught:
        connect(settings_for(registry, *properties))
    assert "hunter2" not in str(caught.value)


def test_a_token_file_that_is_empty_at_start_is_read_once_it_is_filled(registry, tmp_path):
    (path := tmp_path / "token").touch()
    registry.authorization = "Bearer late"
    with closing(connect(settings_for(registry, f"registry.token.file={path}"))) as client:
        with pytest.raises(OutageError, match="answered 401"):
            client.latest("s")
        path.write_text("late")
        assert client.latest("s") is None
