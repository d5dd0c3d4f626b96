"""Every test here also holds doctor to calling no agent and no judge; see the fixture."""

import json
from pathlib import Path

import jwt
import pytest

from tests.fakes.cloud import CLIENT_SECRET, ENDPOINT, GROUP, MCP_ARN, RUNTIME, STOP, TAP_KEY
from tests.fakes.iam import ROLE
from tests.fakes.server import Response, aws_error
from tests.harness import RECORDED

ISSUER = "https://issuer.example"
EVERY_ACTION = [
    *(f"bedrock-agentcore:{name}" for name in ("GetAgentRuntime", "GetAgentRuntimeEndpoint", "InvokeAgentRuntime")),
    *("bedrock-agentcore:StopRuntimeSession", "bedrock-agentcore:Evaluate"),
    *("logs:StartQuery", "logs:GetQueryResults", "xray:GetTraceSegmentDestination"),
]
USER = "{identities: {hr: {grant: bearer, token: {env: HR_TOKEN}}}, scenarios: [{prompt: a, as: {hr: %s}}]}"
REFRESHING = "{identities: {hr: {grant: refresh_token, secret: hr}}, scenarios: [{prompt: a, as: hr}]}"


def token(**claims):
    return jwt.encode(
        {"iss": ISSUER, "client_id": "ci", "scope": "shop"} | claims, "a-signing-key-for-tests-of-32-bytes"
    )


def resources_in(policy):
    return {action: s["Resource"] for s in json.loads(Path(policy).read_text())["Statement"] for action in s["Action"]}


@pytest.fixture
def oauth(cloud, iam, monkeypatch):
    """A runtime with a JWT authorizer, and the options that reach it."""
    authorizer = {"discoveryUrl": f"{cloud.url}/discovery", "allowedClients": ["ci"], "allowedScopes": ["shop"]}
    cloud.on("/runtimes/[^/]+/", cloud.runtime(authorizerConfiguration={"customJWTAuthorizer": authorizer}))
    cloud.on("/discovery", {"issuer": ISSUER})
    cloud.on("/token", {"access_token": token()})
    cloud.on(STOP, aws_error(404, "ResourceNotFoundException"))
    monkeypatch.setenv("AGENTCORE_EVAL_CLIENT_SECRET", CLIENT_SECRET)
    return {"token_endpoint": f"{cloud.url}/token", "client_id": "ci"}


def test_a_sound_set_up_is_checked_in_full(doctor):
    checkup = doctor()

    assert (checkup.status, checkup.problems, checkup.unknown) == (0, {}, {})
    assert checkup.ok.keys() >= {"AWS", "shop", "Transaction Search", "aws/spans", GROUP, *EVERY_ACTION}
    simulated = {action for action in EVERY_ACTION if "simulation" in checkup.ok[action]}
    assert simulated == {"bedrock-agentcore:InvokeAgentRuntime", "bedrock-agentcore:Evaluate"}


@pytest.mark.parametrize("role", [None, ROLE])
@pytest.mark.parametrize("action", EVERY_ACTION)
def test_each_missing_permission_is_the_one_problem(doctor, iam, action, role):
    iam.statements = [{"Action": [*EVERY_ACTION], "Resource": ["*"]}]
    iam.revoke(action)

    checkup = doctor(role_arn=role)

    assert (checkup.status, list(checkup.problems)) == (2, [action])
    assert "Allow it on " in checkup.problems[action]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"refusals": {"SimulatePrincipalPolicy": "AccessDenied"}}, "needs iam:SimulatePrincipalPolicy"),
        ({"refusals": {"GetRole": "AccessDenied"}}, "NoSuchEntity"),
        ({"conditions": ["aws:SourceIp"]}, "depend on aws:SourceIp"),
    ],
)
def test_what_cannot_be_simulated_is_never_ok(doctor, iam, change, why):
    vars(iam).update(change)

    checkup = doctor()

    assert checkup.unknown.keys() == {"bedrock-agentcore:InvokeAgentRuntime", "bedrock-agentcore:Evaluate"}
    assert all(why in text for text in checkup.unknown.values())
    assert (checkup.status, checkup.text.splitlines()[-1][:32]) == (0, "Problems: 0. Could not check: 5.")


def test_it_goes_on_after_each_failure(doctor, cloud):
    cloud.on("/GetTraceSegmentDestination", {"Destination": "XRay", "Status": "ACTIVE"})
    cloud.on(ENDPOINT, {"status": "READY", "liveVersion": "2"})
    cloud.logs.groups.clear()

    checkup = doctor("[{prompt: a, contians: b}]", evaluators="corectness,helpfulness,tone-0123456789")

    expected = {"suite", "shop", "Transaction Search", "aws/spans", GROUP, "corectness", "tone-0123456789"}
    assert checkup.problems.keys() == expected
    assert "serves version 2, not 3" in checkup.problems["shop"]
    assert checkup.ok.keys() >= {"Builtin.Helpfulness", "bedrock-agentcore:InvokeAgentRuntime"}
    assert "estimate" in checkup.unknown


def test_an_unset_variable_hides_neither_the_credentials_nor_the_other_permissions(doctor, oauth):
    checkup = doctor(REFRESHING.replace("secret: hr", "secret: {env: UNSET}"), policy="policy.json", **oauth)

    assert list(checkup.problems) == ["hr"]
    assert checkup.ok.keys() >= {"AWS", "logs:StartQuery", "bedrock-agentcore:Evaluate"}
    assert ("some permissions" in checkup.unknown, Path("policy.json").exists()) == (True, False)


def test_no_answer_from_aws_is_no_clean_bill(doctor, cloud):
    cloud.on("/", Response(b"<ErrorResponse><Error><Code>Unavailable</Code></Error></ErrorResponse>", 503))
    checkup = doctor()
    assert (checkup.status, list(checkup.problems)) == (2, ["AWS"])


def test_one_missing_log_group_is_no_problem(doctor, cloud):
    del cloud.logs.groups["aws/spans"]
    checkup = doctor()
    assert (checkup.status, "aws/spans" in checkup.notes) == (0, True)


def test_bad_credentials_are_said_once(doctor, iam):
    iam.refusals["GetCallerIdentity"] = "ExpiredToken"
    checkup = doctor()
    assert list(checkup.problems) == ["AWS"]
    assert "expired" in checkup.problems["AWS"]
    assert "everything in AWS" in checkup.unknown


def test_credentials_of_another_account_are_named(doctor, iam):
    iam.caller = "arn:aws:iam::999999999999:user/me"
    assert "Use a role in 111122223333" in doctor().problems["AWS"]


def test_no_agent_is_a_problem(doctor):
    assert "There is no agent to ask" in doctor(runtime_arn=None).problems["inputs"]


def test_a_token_that_fits_needs_no_permission_to_invoke(doctor, oauth):
    checkup = doctor(mcp_runtime_arn=MCP_ARN, **oauth)

    assert (checkup.problems, checkup.unknown) == ({}, {})
    assert checkup.ok.keys() >= {"default at shop", "default at stock"}
    assert "InvokeAgentRuntime" not in checkup.text


@pytest.mark.parametrize(
    ("claims", "said"),
    [({"iss": "https://other.example"}, f"trusts {ISSUER}"), ({"client_id": "web"}, "allowedClients is ci")],
)
def test_a_token_that_does_not_fit_is_explained_and_not_shown(doctor, cloud, oauth, claims, said):
    cloud.on("/token", {"access_token": token(**claims)})

    checkup = doctor(**oauth)

    assert said in checkup.problems["default at shop"]
    assert "eyJ" not in checkup.text


def test_the_runtimes_own_refusal_counts_though_the_claims_fit(doctor, cloud, oauth):
    cloud.on(STOP, aws_error(401, "UnauthorizedException", f"Bad signature\n::error::{CLIENT_SECRET} ##[error]"))
    said = doctor(**oauth).problems["default at shop"]
    assert said.endswith("Bad signature ::error::[redacted] ## [error]")


def test_an_issuer_that_cannot_be_read_is_not_ok(doctor, cloud, oauth):
    cloud.on("/discovery", Response(b"down", 503))
    assert list(doctor(**oauth).unknown) == ["default at shop"]


def test_a_refused_client_is_a_problem(doctor, cloud, oauth):
    cloud.on("/token", Response({"error": "invalid_scope"}, 400))
    assert "invalid_scope" in doctor(**oauth).problems["default"]


def test_the_wrong_kind_of_credentials_is_a_problem(doctor, cloud, oauth, monkeypatch):
    cloud.first(9, RUNTIME, cloud.runtime())
    assert "no JWT authorizer" in doctor(**oauth).problems["shop"]

    cloud.on(RUNTIME, cloud.runtime(authorizerConfiguration={"customJWTAuthorizer": {"discoveryUrl": cloud.url}}))
    monkeypatch.delenv("AGENTCORE_EVAL_CLIENT_SECRET")
    assert "only bearer tokens" in doctor().problems["shop"]


@pytest.mark.parametrize(("checks", "problems"), [("[]", ["hr at shop"]), ("{rejected: true}", [])])
def test_an_identity_must_fit_unless_it_is_meant_to_be_rejected(doctor, oauth, monkeypatch, checks, problems):
    monkeypatch.setenv("HR_TOKEN", token(scope="other"))
    assert list(doctor(USER % checks, **oauth).problems) == problems


@pytest.mark.parametrize(("may_write", "kept"), [(True, "rotated-token"), (False, "first-token")])
def test_a_refresh_token_is_used_only_if_its_successor_can_be_saved(doctor, cloud, iam, oauth, may_write, kept):
    cloud.secrets["hr"] = json.dumps(
        {"refresh_token": "first-token", "token_endpoint": f"{cloud.url}/hr", "client_id": "ci"}
    )
    cloud.on("/hr", {"access_token": token(), "refresh_token": "rotated-token"})
    iam.statements = [{"Action": ["*" if may_write else "*:[!P]*"], "Resource": ["*"]}]

    checkup = doctor(REFRESHING, **oauth)

    assert json.loads(cloud.secrets["hr"])["refresh_token"] == kept
    assert (len(cloud.received("/hr")), "hr" in checkup.unknown) == (may_write, not may_write)


def test_a_secret_that_cannot_be_read_stops_only_what_needs_it(doctor, iam, oauth):
    iam.statements = [{"Action": [*EVERY_ACTION], "Resource": ["*"]}]

    checkup = doctor(secret_id="gate", policy="policy.json")

    assert list(checkup.problems) == ["secretsmanager:GetSecretValue"]
    assert "shop" in checkup.ok
    assert not Path("policy.json").exists()  # the secret might hold a tap key


def test_the_tap_needs_no_logs_and_is_not_asked(doctor, monkeypatch):
    monkeypatch.setenv("AGENTCORE_EVAL_TAP_KEY", TAP_KEY)
    checkup = doctor()
    assert (list(checkup.unknown), "logs:" in checkup.text) == (["tap"], False)


def test_the_estimate_follows_the_suite(doctor):
    suite = "[one, {turns: [a, b], expected_trajectory: [x, y, z]}]"

    notes = doctor(suite, repeats=10, agent_price="3/10").notes

    assert notes["run"] == "20 sessions with 30 turns"
    # Four judgements at $0.0048 and nine at $0.0072, ten times.
    assert notes["evaluators"].startswith("130 evaluations, about $0.84 ")
    assert notes["agent"] == "about $0.36, assuming 3,000 input and 300 output tokens a turn"


def test_stored_traces_are_counted_and_checks_alone_need_no_aws(doctor, cloud):
    checkup = doctor("checks: {not_contains: x}", traces=RECORDED / "adot-split", evaluators="none")
    assert (checkup.status, checkup.notes["run"], cloud.calls) == (0, "3 sessions with 4 turns", [])


def test_the_policy_names_what_custom_evaluators_call(doctor, cloud):
    function, model = "arn:aws:lambda:eu-west-1:111122223333:function:tone", "eu.anthropic.claude-sonnet-4-6"
    cloud.add_evaluator("code-0123456789", {"codeBased": {"lambdaConfig": {"lambdaArn": function}}})
    judge = {"modelConfig": {"bedrockEvaluatorModelConfig": {"modelId": model}}}
    cloud.add_evaluator("tone-0123456789", {"llmAsAJudge": judge})

    checkup = doctor(evaluators="code-0123456789>=0.5,tone-0123456789>=0.5", policy="policy.json")

    resources = resources_in("policy.json")
    assert checkup.status == 0
    assert resources["lambda:InvokeFunction"] == [function]
    assert resources["bedrock:InvokeModel"] == [
        "arn:aws:bedrock:*::foundation-model/anthropic.claude-sonnet-4-6",
        f"arn:aws:bedrock:eu-west-1:111122223333:inference-profile/{model}",
    ]


def test_a_judge_that_is_not_admitted_is_a_problem(doctor):
    Path("rubric.yaml").write_text(
        "{judge: a.model, assertions: [{id: polite, claim: It is polite., evidence: /reply}]}"
    )

    checkup = doctor("{rubrics: rubric.yaml, scenarios: [a, b]}")

    assert "polite" in checkup.problems["rubrics"]
    assert "foundation-model/a.model" in checkup.ok["bedrock:InvokeModel"]
    assert "at least 2 calls" in checkup.notes["billed besides"]


def test_a_source_in_a_missing_bucket_is_a_problem(doctor, cloud):
    Path("rubric.yaml").write_text("{sources: {prices: s3://facts/prices.json}, checks: {present: /reply}}")
    cloud.on(
        "/facts.*",
        lambda call: Response(b"" if call.method == "HEAD" else b"<Error><Code>NoSuchBucket</Code></Error>", 404),
    )

    checkup = doctor("{rubrics: rubric.yaml, scenarios: [a]}")

    assert checkup.problems["s3:ListBucket"] == "There is no bucket facts."
    assert "bedrock-agentcore:Evaluate" in checkup.ok


def test_the_policy_covers_what_rubrics_and_the_archive_use(doctor):
    sources = {"own": "s3://facts/{{session}}/a.json", "past": {"memory": "m-0123456789", "namespace": "/{{actor}}"}}
    Path("rubric.json").write_text(json.dumps({"sources": sources, "guardrail": {"id": "g1", "version": 1}}))
    scenarios = [{"prompt": f"{n}?", "artifacts": {"plan": f"s3://made/plans/{n}.json"}} for n in range(11)]

    doctor({"rubrics": "rubric.json", "scenarios": scenarios}, archive="s3://kept/evals", policy="policy.json")

    resources = resources_in("policy.json")
    assert resources["s3:GetObject"] == [
        f"arn:aws:s3:::{key}" for key in ("facts/*/a.json", "kept/evals/*", "made/plans/*")
    ]
    assert resources["s3:PutObject"] == ["arn:aws:s3:::kept/evals/*"]
    assert resources["bedrock-agentcore:ListMemoryRecords"][0].endswith(":111122223333:memory/m-0123456789")
    assert resources["bedrock:ApplyGuardrail"] == ["arn:aws:bedrock:eu-west-1:111122223333:guardrail/g1"]


def test_traffic_needs_batch_jobs_and_no_invocation(doctor):
    checkup = doctor(None, traffic="24h")
    assert (checkup.problems, "InvokeAgentRuntime" in checkup.text) == ({}, False)
    assert checkup.ok.keys() >= {"bedrock-agentcore:StartBatchEvaluation", "logs:PutLogEvents"}


def test_online_results_need_no_judge(doctor, cloud):
    config = {"executionStatus": "DISABLED", "evaluators": [{"evaluatorId": "Builtin.Correctness"}]}
    cloud.on("/online-evaluation-configs/live-0123456789", config)

    checkup = doctor(None, online="live-0123456789 24h")

    assert list(checkup.problems) == ["live-0123456789"]
    assert "evaluations/results/live-0123456789" in checkup.ok["logs:FilterLogEvents"]
    assert ":Evaluate" not in checkup.text
