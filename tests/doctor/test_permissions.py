"""The ARNs that a written policy names, and those that doctor checks."""

import json

import pytest

from gate.doctor.permissions import Account, Feature, least_policy
from tests.fakes.iam import ACCOUNT, ROLE

SHARED = "arn:aws:bedrock-agentcore:::evaluator/"
REGIONAL = f"arn:aws:bedrock-agentcore:eu-west-1:{ACCOUNT}:evaluator/"
EVALUATE = "bedrock-agentcore:Evaluate"


@pytest.mark.parametrize(
    ("feature", "name"), [(Feature.BUILT_IN, "Builtin.Correctness"), (Feature.THIRD_PARTY, "ThirdParty.DeepEval.Bias")]
)
def test_a_written_policy_allows_both_arns_of_awss_evaluators(iam, feature, name):
    policy = least_policy(Account("aws", "eu-west-1", ACCOUNT).needs(feature, evaluator=name))
    iam.statements = json.loads(policy)["Statement"]
    assert iam.allows(EVALUATE, REGIONAL + name)
    assert iam.allows(EVALUATE, SHARED + name)
    assert not iam.allows(EVALUATE, REGIONAL + "custom-0123456789")


@pytest.mark.parametrize(("granted", "problems"), [(SHARED, [EVALUATE]), (REGIONAL, [])])
def test_doctor_asks_for_the_arn_that_iam_authorises(doctor, iam, granted, problems):
    iam.statements = [
        {"Action": ["logs:*", "xray:*", "*Runtime*"], "Resource": ["*"]},
        {"Action": [EVALUATE], "Resource": [granted + "Builtin.*"]},
    ]
    assert list(doctor(role_arn=ROLE).problems) == problems


def test_a_judge_on_the_responses_api_needs_its_own_action(doctor, cloud):
    judge = {"modelConfig": {"responsesEvaluatorModelConfig": {"modelId": "openai.gpt-oss-120b"}}}
    cloud.add_evaluator("tone-0123456789", {"llmAsAJudge": judge})
    assert "project/*" in doctor(evaluators="tone-0123456789>=0.5").ok["bedrock-mantle:CreateInference"]


def test_a_gateway_needs_its_own_action(doctor):
    checkup = doctor(mcp_url="https://tools-abcde12345.gateway.bedrock-agentcore.eu-west-1.amazonaws.com/mcp")
    assert "gateway/tools-abcde12345" in checkup.ok["bedrock-agentcore:InvokeGateway"]


def test_a_run_without_spans_needs_neither_logs_nor_evaluators(doctor):
    checkup = doctor([{"prompt": "tea?", "contains": "tea"}], traces="none")
    assert checkup.status == 0
    assert [name for name in checkup.ok if name.startswith(("logs:", "xray:", "Builtin.", EVALUATE))] == []


SIMULATED = {"input": "tea?", "actor_profile": {"context": "A customer.", "goal": "Get tea."}, "max_turns": 4}


@pytest.mark.parametrize(
    ("scenario", "subject", "estimate"),
    [
        (SIMULATED, "simulated users", "up to 8 calls to the model, of about 8,000 input and 480 output"),
        ({"prompt": "tea?", "expected": "Yes.", "assertions": ["It is polite."]}, "local judge", "up to 4 judgements"),
    ],
)
def test_the_model_needs_its_permission_on_bedrock_and_is_estimated(doctor, cloud, scenario, subject, estimate):
    checkup = doctor([scenario], model="amazon.nova-pro-v1:0", repeats=2)
    assert "foundation-model/amazon.nova-pro-v1:0" in checkup.ok["bedrock:InvokeModel"]
    assert estimate in checkup.notes[subject]
    assert "bedrock:InvokeModel" not in doctor([scenario], model="local", model_endpoint=cloud.url).ok


def test_a_model_that_nothing_uses_needs_no_permission(doctor):
    assert "bedrock:InvokeModel" not in doctor(model="amazon.nova-pro-v1:0").ok


def test_a_local_judge_is_advisory_without_a_record_and_a_problem_with_a_damaged_one(doctor, tmp_path):
    suite, model = [{"prompt": "tea?", "expected": "Yes."}], "amazon.nova-pro-v1:0"
    assert "advisory" in doctor(suite, model=model).notes["the judge of expected"]
    (tmp_path / "agentcore-eval.admission.json").write_text("{")
    assert "damaged" in doctor(suite, model=model).problems["the judge of expected"]
