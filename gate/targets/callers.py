"""A caller for each identity: the gate's own, and those that the suite names."""

from collections.abc import Callable
from functools import partial

from pydantic import SecretStr

from gate.clients.bundle import Clients
from gate.clients.vault import key_for
from gate.config.settings import Settings, input_name
from gate.model.errors import BadInput, GateError, Unmeasurable
from gate.suite.identities import NEEDS, SECRET_FIELDS, Identity, Reference
from gate.targets import tokens
from gate.targets.tokens import Bearer, Fields, Grant

_TOKEN_OPTIONS = ("scope", "audience", "resource")
_FIELDS = ("token_endpoint", "client_id", *_TOKEN_OPTIONS, "username", *SECRET_FIELDS)
_GRANTS: dict[str, Callable[[Clients, Fields], Grant]] = {
    "client_credentials": tokens.client_credentials,
    "password": tokens.password,
    "refresh_token": tokens.refresh,
    "bearer": tokens.given,
}
_SIGN_IN_AGAIN = (
    "If the refresh token has expired or was revoked, sign in again and store the new one; see docs/identities.md."
)


def with_secret(settings: Settings, clients: Clients) -> Settings:
    """The settings, with what `secret-id` holds in place of the inputs that are unset."""
    if not settings.secret_id:
        return settings
    content = clients.vault.content(settings.secret_id)
    fields = [
        field
        for field in (*NEEDS["client_credentials"], *_TOKEN_OPTIONS, "tap_key")
        if getattr(settings, field) is None
    ]
    found = {field: str(content[key]).strip() for field in fields if (key := key_for(field, content))}
    if not found and not settings.client_secret:
        raise BadInput(f"The secret {settings.secret_id} holds neither client_id and client_secret nor tap_key.")
    secret = {
        field: SecretStr(clients.secrets.add(found[field])) for field in found.keys() & {"client_secret", "tap_key"}
    }
    return settings.replace(**found | secret)


def machine(settings: Settings, clients: Clients) -> Bearer | None:
    """The gate's own OAuth client, if any of its inputs is given."""
    given = {
        field: getattr(settings, field)
        for field in (*NEEDS["client_credentials"], *_TOKEN_OPTIONS)
        if getattr(settings, field)
    }
    if not given:
        return None
    if missing := [input_name(field) for field in NEEDS["client_credentials"] if field not in given]:
        raise BadInput(
            f"OAuth also needs {' and '.join(missing)}. A secret is empty if it is misspelt, and in a fork's run."
        )
    fields = given | {"client_secret": given["client_secret"].get_secret_value()}
    return Bearer(partial(tokens.client_credentials, clients, fields), clients)


def named(name: str, identity: Identity, clients: Clients) -> Bearer:
    def fetch() -> Grant:
        try:
            return _sign_in(identity, clients)
        except BadInput as error:
            raise BadInput(
                f"Identity {name}: {error} {_SIGN_IN_AGAIN if identity.grant == 'refresh_token' else ''}".strip()
            ) from None

    return Bearer(fetch, clients)


def _sign_in(identity: Identity, clients: Clients) -> Grant:
    """Get a token. Secrets are read again each time, since another job may have rotated one."""
    places = {field: place for field in _FIELDS if (place := getattr(identity, field)) is not None}
    fields = {field: clients.vault.read(place) for field, place in places.items()}
    if identity.secret:
        secret_id = (
            identity.secret
            if isinstance(identity.secret, str)
            else identity.secret.secret or clients.vault.read(identity.secret)
        )
        content = clients.vault.content(secret_id)
        for field in _FIELDS:
            if field not in fields and (key := key_for(field, content)):
                fields[field], places[field] = str(content[key]), Reference(secret=secret_id, key=key)
    if missing := [field for field in NEEDS[identity.grant] if field not in fields]:
        raise BadInput(f"its secret holds no {', '.join(missing)}.")
    for field in SECRET_FIELDS:
        clients.secrets.add(fields.get(field, ""))
    grant = _GRANTS[identity.grant](clients, fields)
    clients.secrets.add(grant.refresh_token or "")
    if identity.grant == "refresh_token" and grant.refresh_token not in (None, fields["refresh_token"]):
        _keep_rotated(str(grant.refresh_token), places["refresh_token"], clients)
    return grant


def _keep_rotated(token: str, place: Reference, clients: Clients) -> None:
    if not place.secret:  # Entra ID, for one, issues a new token and keeps the old one valid
        clients.console.warn(
            f"The provider issued a new refresh token, which cannot be written back to {place.env or place.output}. "
            "If it voids the old one, keep the token in Secrets Manager."
        )
        return
    try:
        clients.vault.write(place, token)
    except GateError as error:
        raise Unmeasurable(
            f"The rotated refresh token could not be saved to {place.secret}: {error} {_SIGN_IN_AGAIN}"
        ) from None
