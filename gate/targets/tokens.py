"""Access tokens: fetched once, shared by every scenario, and renewed before they expire."""

import base64
import hmac
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote_plus

import requests

from gate.clients.bundle import Clients
from gate.clients.http import Caller
from gate.clients.pacing import RateLimiter
from gate.model.errors import BadInput, CallFailed, Throttled, Transient, Unmeasurable
from gate.model.values import Document, decoded

RENEW_AHEAD = 300.0  # the agent passes the token on to its tools for as long as a turn lasts
_CLIENT_ERRORS = (None, "invalid_client", "invalid_request", "unauthorized_client")
Fields = Mapping[str, str]


@dataclass(frozen=True)
class Grant:
    """A token endpoint's answer."""

    access_token: str = field(repr=False)
    expires_in: float | None = None
    refresh_token: str | None = field(default=None, repr=False)

    @property
    def lifetime(self) -> float:
        claims = claims_of(self.access_token)
        expiry = claims.get("exp")
        by_claim = expiry - time.time() if isinstance(expiry, int | float) else math.inf
        return min(by_claim, self.expires_in or math.inf)


def claims_of(token: str) -> Document:
    """A token's claims, unverified, since it is the runtime that has to trust it. An opaque token has none."""
    import jwt  # slow to import, and most runs have no token

    try:
        return jwt.decode(token, options={"verify_signature": False})
    except jwt.PyJWTError:
        return {}


class Bearer(Caller):
    """A caller that sends an access token, and renews it before it expires."""

    def __init__(self, fetch: Callable[[], Grant], clients: Clients) -> None:
        self._fetch, self._secrets = fetch, clients.secrets
        self._token = ""
        self._renew_at = -math.inf
        self._lock = threading.Lock()

    def token(self) -> str:
        with self._lock:
            if time.monotonic() >= self._renew_at:
                grant = self._fetch()
                self._token = self._secrets.add(grant.access_token)
                if not self._token.isascii() or len(self._token.split()) != 1:
                    raise BadInput(
                        "An access token holds white space or other characters that no token has. Store it again."
                    )
                self._renew_at = time.monotonic() + grant.lifetime - min(RENEW_AHEAD, grant.lifetime / 2)
            return self._token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token()}"
        return request

    def renew(self, refused: requests.PreparedRequest) -> bool:
        with self._lock:
            if refused.headers["Authorization"] == f"Bearer {self._token}":
                self._renew_at = -math.inf
        return True


def client_credentials(clients: Clients, fields: Fields) -> Grant:
    return _from_endpoint(clients, fields, {"grant_type": "client_credentials"})


def password(clients: Clients, fields: Fields) -> Grant:
    parameters = {"USERNAME": fields["username"], "PASSWORD": fields["password"]}
    if secret := fields.get("client_secret"):
        digest = hmac.digest(secret.encode(), (fields["username"] + fields["client_id"]).encode(), "sha256")
        parameters["SECRET_HASH"] = clients.secrets.add(base64.b64encode(digest).decode())
    return _from_cognito(
        clients, "initiate_auth", AuthFlow="USER_PASSWORD_AUTH", ClientId=fields["client_id"], AuthParameters=parameters
    )


def refresh(clients: Clients, fields: Fields) -> Grant:
    if "token_endpoint" in fields:
        return _from_endpoint(
            clients, fields, {"grant_type": "refresh_token", "refresh_token": fields["refresh_token"]}
        )
    secret = {"ClientSecret": fields["client_secret"]} if "client_secret" in fields else {}
    return _from_cognito(
        clients,
        "get_tokens_from_refresh_token",
        RefreshToken=fields["refresh_token"],
        ClientId=fields["client_id"],
        **secret,
    )


def given(clients: Clients, fields: Fields) -> Grant:
    grant = Grant(fields["token"].removeprefix("Bearer "))
    if grant.lifetime <= 0:
        raise BadInput("The bearer token has expired. Store a new one, or use a grant that renews itself.")
    return grant


def _from_cognito(clients: Clients, operation: str, **parameters: object) -> Grant:
    try:
        answer = clients.aws.call("cognito-idp", operation, **parameters)
    except (Transient, Throttled) as error:
        raise Unmeasurable(str(error)) from None
    except CallFailed as error:
        raise BadInput(str(error)) from None
    if "AuthenticationResult" not in answer:
        raise BadInput(
            f"Cognito asks for {answer.get('ChallengeName')}. Give the test user a permanent password and no MFA."
        )
    result = answer["AuthenticationResult"]
    return Grant(result["AccessToken"], result.get("ExpiresIn"), result.get("RefreshToken"))


def _from_endpoint(clients: Clients, fields: Fields, form: dict[str, str]) -> Grant:
    form |= {"scope": " ".join(fields["scope"].split())} if "scope" in fields else {}
    form |= {key: fields[key] for key in ("audience", "resource") if key in fields}
    client = {key: fields[key] for key in ("client_id", "client_secret") if key in fields}

    def post(body: dict[str, str], auth: tuple[str, str] | Caller) -> tuple[int, Document]:
        try:
            response = clients.http.session.post(
                fields["token_endpoint"], body, auth=auth, timeout=20, allow_redirects=False
            )
        except requests.RequestException as error:
            raise Transient(f"it gave no answer ({type(error).__name__})") from None
        if response.status_code == 429 or response.status_code >= 500:
            raise Transient(f"it answered HTTP {response.status_code}")
        answer = decoded(response.text)
        return response.status_code, answer if isinstance(answer, dict) else {}

    try:
        status, answer = RateLimiter(clients.cancellation).call(lambda: post(form | client, Caller()))
        # Basic is the one method that every server must take, and some refuse any other without saying why.
        is_about_the_client = status in (401, 403) or answer.get("error") in _CLIENT_ERRORS
        if status != 200 and is_about_the_client and "client_secret" in client:
            basic = quote_plus(client["client_id"]), quote_plus(client["client_secret"])
            second = RateLimiter(clients.cancellation).call(lambda: post(form, basic))
            if second[0] == 200 or "error" in second[1] or "error" not in answer:  # else the first says more
                status, answer = second
    except Transient as error:
        raise Unmeasurable(f"No token came from {fields['token_endpoint']}: {error}. Check token-endpoint.") from None
    if status != 200 or not isinstance(answer.get("access_token"), str):
        said = " ".join(str(answer[key]) for key in ("error", "error_description") if key in answer)
        raise BadInput(
            f"The token endpoint answered HTTP {status} with {said or 'no token'}. "
            "Check the endpoint, the client's id and secret, and the scope. Auth0 also needs audience."
        )
    expires_in = str(answer.get("expires_in", ""))
    return Grant(
        answer["access_token"], float(expires_in) if expires_in.isdigit() else None, answer.get("refresh_token")
    )
