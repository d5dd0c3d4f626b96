import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.targets.authorizer import mismatches

POOL = "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_Shop"
COGNITO = {"discoveryUrl": f"{POOL}/.well-known/openid-configuration"}
TOKEN = {"iss": POOL, "client_id": "ci", "scope": "shop/read shop/write", "cognito:groups": ["hr", "staff"]}
ENTRA = "https://login.microsoftonline.com/{tenantid}/v2.0"


def rule(claim, operator, **value):
    match = {"claimMatchOperator": operator, "claimMatchValue": value}
    return {"customClaims": [{"inboundTokenClaimName": claim, "authorizingClaimMatchValue": match}]}


@pytest.mark.parametrize(
    ("claims", "authorizer", "issuer"),
    [
        ({}, {"allowedClients": ["web", "ci"], "allowedScopes": ["shop/write", "shop/admin"]}, None),
        ({"aud": ["other", "shop"]}, {"allowedAudience": ["shop"]}, f"{POOL}/"),
        ({"iss": "https://issuer.example"}, {"discoveryUrl": "https://docs.example/.well-known/x"}, None),
        ({"iss": POOL.replace("cognito-idp", "issuer-cognito-idp")}, {}, None),
        ({"iss": ENTRA.format(tenantid="t"), "tid": "t"}, {}, ENTRA),
        ({}, rule("cognito:groups", "CONTAINS_ANY", matchValueStringList=["finance", "hr"]), None),
        ({"verified": True}, rule("verified", "EQUALS", matchValueString="true"), None),
        ({"realm": {"role": "hr"}}, rule("realm.role", "EQUALS", matchValueString="hr"), None),
    ],
)
def test_nothing_is_said_of_a_token_that_may_be_accepted(claims, authorizer, issuer):
    assert mismatches(TOKEN | claims, COGNITO | authorizer, issuer) == []


@pytest.mark.parametrize(
    ("claims", "authorizer", "issuer", "said"),
    [
        ({"iss": POOL + "2"}, {}, None, f"Its iss is {POOL}2, but the runtime trusts {POOL}."),
        ({"iss": "https://sts.windows.net/t/"}, {}, ENTRA, "requestedAccessTokenVersion"),
        ({}, {"allowedClients": ["web"]}, None, "Its client_id is ci, but the runtime's allowedClients is web."),
        ({"client_id": None, "azp": "ci"}, {"allowedClients": ["ci"]}, None, "use allowedAudience"),
        ({}, {"allowedAudience": ["ci"]}, None, "need allowedClients instead"),
        ({}, {"allowedScopes": ["shop"]}, None, "Its scope is shop/read shop/write, but"),
        ({}, rule("cognito:groups", "CONTAINS", matchValueString="finance"), None, "ask for finance"),
        ({}, rule("tier", "EQUALS", matchValueString="gold"), None, "It has no tier"),
    ],
)
def test_each_mismatch_is_named(claims, authorizer, issuer, said):
    (mismatch,) = mismatches(TOKEN | claims, COGNITO | authorizer, issuer)
    assert said in mismatch


def test_scopes_may_stand_under_scp():
    assert mismatches({"iss": POOL, "scp": ["read"]}, COGNITO | {"allowedScopes": ["read"]}) == []


def test_an_opaque_token_is_named_as_one():
    assert "not a JWT" in mismatches({}, COGNITO)[0]


CLAIM = st.sampled_from([None, True, 0, 1.5, "", " ", "a b", [], ["a", None, {}], {"a": ["s"]}])


@given(st.dictionaries(st.sampled_from(["iss", "aud", "scope", "scp", "tid", "tier"]), CLAIM))
def test_no_claim_hides_a_wrong_client(claims):
    authorizer = COGNITO | {"allowedClients": ["ci"], "allowedAudience": ["a"], "allowedScopes": ["s"]}
    found = mismatches(claims | {"client_id": "web"}, authorizer | rule("tier", "EQUALS", matchValueString="x"), ENTRA)
    assert sum(text.startswith("Its client_id is web") for text in found) == 1
