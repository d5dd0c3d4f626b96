"""A token's claims against a runtime's JWT authorizer.

Only the runtime decides. What is found here explains a refusal or warns of one, and must never hold a token back.
"""

import re
from collections.abc import Iterator

from gate.model.errors import BadInput, listing
from gate.model.values import Document, Json, as_text, shortened

_WELL_KNOWN = re.compile(r"/\.well-known/(openid-configuration|oauth-authorization-server)")
_COGNITO_POOL = re.compile(r"https://cognito-idp\.[\w.-]+/(?P<pool>[\w-]+)")


def takes_no_tokens(runtime_name: str) -> BadInput:
    return BadInput(
        f"{runtime_name} has no JWT authorizer, so it takes no token. Remove the OAuth inputs and identities."
    )


def takes_only_tokens(runtime_name: str) -> BadInput:
    return BadInput(
        f"{runtime_name} takes only bearer tokens. Give token-endpoint, client-id and client-secret, or secret-id."
    )


def mismatches(claims: Document, authorizer: Document, issuer: str | None = None) -> list[str]:
    """Each way in which the claims do not fit, with its remedy.

    Each with its remedy. `authorizer` is a customJWTAuthorizer, and `issuer` what its discovery document names.
    """
    if not claims:
        return ["It is not a JWT. Ask the provider for a token that is meant for the agent's API, with scope."]
    return [
        *_of_the_issuer(claims, authorizer, issuer),
        *_of_the_lists(claims, authorizer),
        *_of_the_rules(claims, authorizer),
    ]


def _of_the_issuer(claims: Document, authorizer: Document, issuer: str | None) -> Iterator[str]:
    given = str(claims.get("iss", "")).rstrip("/")
    if issuer:
        # Entra ID's document for many tenants names its issuer with {tenantid}.
        differs = given != issuer.rstrip("/").replace("{tenantid}", str(claims.get("tid")))
    else:
        # Some providers publish the document away from their issuer, so its address is proof only for Cognito.
        issuer = _WELL_KNOWN.sub("", authorizer.get("discoveryUrl", ""))
        pool = _COGNITO_POOL.fullmatch(issuer)
        differs = pool is not None and not given.endswith(f"/{pool['pool']}")
    if differs:
        remedy = (
            "Set requestedAccessTokenVersion to 2 in the API's manifest, or use the v1.0 discovery URL."
            if given.startswith("https://sts.windows.net/") and issuer.endswith("/v2.0")
            else "Get the token from that issuer, or change the runtime's discoveryUrl."
        )
        yield f"{_has(claims, 'iss')}, but the runtime trusts {issuer}. {remedy}"


def _of_the_lists(claims: Document, authorizer: Document) -> Iterator[str]:
    scope = "scp" if "scp" in claims and "scope" not in claims else "scope"
    by_client = "The runtime reads only client_id, so use allowedAudience with this provider."
    by_audience = "Such tokens, like Cognito's, need allowedClients instead."
    for claim, setting, if_absent in (
        ("client_id", "allowedClients", by_client),
        ("aud", "allowedAudience", by_audience),
        (scope, "allowedScopes", ""),
    ):
        allowed, held = authorizer.get(setting), _values(claims.get(claim))
        if allowed and not held.intersection(allowed):
            remedy = (not held and if_absent) or "Ask for a token with one of those, or add the token's to the runtime."
            yield f"{_has(claims, claim)}, but the runtime's {setting} is {listing(allowed)}. {remedy}"


def _of_the_rules(claims: Document, authorizer: Document) -> Iterator[str]:
    for rule in authorizer.get("customClaims", ()):
        claim, match = rule["inboundTokenClaimName"], rule["authorizingClaimMatchValue"]
        value = match["claimMatchValue"]
        wanted = value.get("matchValueStringList") or [value.get("matchValueString")]
        may_be_a_path = claim not in claims and claim.partition(".")[0] in claims  # which is not documented
        if not may_be_a_path and not _values(claims.get(claim)).intersection(wanted):
            yield (
                f"{_has(claims, claim)}, but the runtime's customClaims ask for {listing(map(str, wanted))}. "
                "Have the provider put that in access tokens."
            )


def _values(claim: Json) -> set[str]:
    """A claim's values in every way that the runtime might read them: as a list, as words or as one text."""
    members = [] if claim is None else claim if isinstance(claim, list) else [claim]
    return {value for member in map(as_text, members) for value in (member, *member.split())}


def _has(claims: Document, name: str) -> str:
    return f"Its {name} is {shortened(as_text(claims[name]), 200)}" if claims.get(name) else f"It has no {name}"
