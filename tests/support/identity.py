"""An identity provider on loopback: an OAuth server, STS's web identity, and IAM's check of a token."""

import hashlib
import hmac
import json
import time
from base64 import b64encode, urlsafe_b64decode
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

from gateway.demo.registry import EmbeddedRegistry, RequestHandler
from tests.support.aws import SECRET_KEY
from tests.support.registries import FaultyRegistry
from tests.support.topics import unique

CLIENT_SECRET = "hunter2-of-the-client"
SESSION_TOKEN = "hunter2-of-the-session"
_ASSUMED = """<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>{}</AccessKeyId><SecretAccessKey>{}</SecretAccessKey><SessionToken>{}</SessionToken>
<Expiration>{:%Y-%m-%dT%H:%M:%SZ}</Expiration></Credentials></AssumeRoleWithWebIdentityResult>
</AssumeRoleWithWebIdentityResponse>"""


class _Handler(RequestHandler):
    def respond(self, body):
        provider, form = self.server, dict(parse_qsl(body.decode()))
        if self.path == "/keys":
            return self._json(200, {"keys": [provider.key.as_dict(private=False)]})
        if self.path.startswith("/iam/"):
            verdict = provider.check_iam(self.path.removeprefix("/iam/"))
            return self.send(200 if verdict else 403, (verdict or "").encode(), "text/plain")
        if provider.down:
            refusal = f"<Error><Code>{provider.down}</Code><Message>The role is gone</Message></Error>"
            return self.send(403, f"<ErrorResponse>{refusal}</ErrorResponse>".encode(), "text/xml")
        if form.get("Action") == "AssumeRoleWithWebIdentity":
            # Credentials that end this soon are refreshed at each use.
            ends = datetime.fromtimestamp(time.time() + 300, UTC)
            return self.send(
                200, _ASSUMED.format(form["RoleSessionName"], SECRET_KEY, SESSION_TOKEN, ends).encode()
            )
        given = self.headers.get("Authorization")
        clients = {
            f"Basic {b64encode(f'{name}:{provider.secret}'.encode()).decode()}": name
            for name in ("kafka", "schemas")
        }
        if given not in clients or form.get("grant_type") != "client_credentials":
            return self._json(401, {"error": "invalid_client", "error_description": f"Refused {given}"})
        return self._json(200, provider.grant(clients[given], form.get("scope")))

    def _json(self, status, answer):
        self.send(status, json.dumps(answer).encode(), "application/json")


class IdentityProvider(EmbeddedRegistry):
    def __init__(self, lifetime=30):
        super().__init__(_Handler)
        self.lifetime, self.secret, self.down = lifetime, CLIENT_SECRET, None
        """`down` is the code with which it refuses all who ask for a token."""
        self.key = RSAKey.generate_key(2048, {"kid": "k", "alg": "RS256", "use": "sig"})
        self.grants = {}
        """By token: its client, scope and end."""
        self.iam_tokens = {}
        """Those that were accepted, with the principal of each."""

    def grant(self, client, scope):
        now = int(time.time())
        claims = {
            "sub": client,
            "iat": now,
            "exp": now + self.lifetime,
            "jti": unique(),
            "aud": "kafka",
            "iss": self.url,
        }
        token = jwt.encode({"alg": "RS256", "kid": "k"}, claims, self.key)
        self.grants[token] = client, scope, claims["exp"]
        return {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}

    def tokens_of(self, client):
        return [token for token, (name, *_) in list(self.grants.items()) if name == client]

    def check_iam(self, token):
        """Checks a presigned URL by Signature Version 4."""
        url = urlsplit(urlsafe_b64decode(token + "==").decode())
        query = dict(parse_qsl(url.query))
        signature, _ = query.pop("X-Amz-Signature"), query.pop("User-Agent")
        principal, scope = query["X-Amz-Credential"].split("/", 1)
        canonical = [
            "GET",
            "/",
            urlencode(sorted(query.items()), quote_via=quote),
            f"host:{url.netloc}\n",
            "host",
            _sha(""),
        ]
        signed = "\n".join(["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope, _sha("\n".join(canonical))])
        key = f"AWS4{SECRET_KEY}".encode()
        for part in (*scope.split("/"), signed):
            key = hmac.digest(key, part.encode(), "sha256")
        ends = datetime.fromisoformat(query["X-Amz-Date"]).timestamp() + int(query["X-Amz-Expires"])
        if key.hex() != signature or query["Action"] != "kafka-cluster:Connect" or ends < time.time():
            return None
        self.iam_tokens[token] = principal
        return f"{principal} {round(ends * 1000)}"


def _sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


class GuardedRegistry(FaultyRegistry):
    """Admits the provider's tokens until they end or are revoked."""

    def __init__(self, provider):
        super().__init__()
        self.provider, self.refusals, self.last_headers = provider, 0, {}

    def admits(self, authorization, headers):
        *_, ends = self.provider.grants.get((authorization or "").removeprefix("Bearer "), [0])
        self.last_headers = headers
        self.refusals += ends < time.time()
        return ends >= time.time()
