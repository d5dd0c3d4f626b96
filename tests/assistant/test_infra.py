"""Synthesises both stacks and reads the templates. Nothing is deployed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.infra

EXAMPLE = Path(__file__).parents[2] / "examples" / "assistant"
# These cannot be limited to a resource.
UNSCOPED_ACTIONS = (
    r"xray:\w+|cloudwatch:PutMetricData|ecr:GetAuthorizationToken|logs:(DescribeLogGroups|PutResourcePolicy)"
    r"|bedrock-agentcore:(StartBatchEvaluation|CreateEvaluator)"
)


def synthesise(out, **context):
    environment = os.environ | {
        "CDK_OUTDIR": str(out),
        "CDK_CONTEXT_JSON": json.dumps(json.loads((EXAMPLE / "cdk.json").read_text())["context"] | context),
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [sys.executable, "-m", "infra.app"]
    return subprocess.run(command, cwd=EXAMPLE, env=environment, capture_output=True, text=True)


class Template:
    def __init__(self, out, **context):
        result = synthesise(out, **context)
        assert result.returncode == 0, result.stderr
        (self.path,) = out.glob("*.template.json")
        self.body = flatten(json.loads(self.path.read_text()))

    def all(self, kind):
        return [item["Properties"] for item in self.body["Resources"].values() if item["Type"] == kind]

    def statements(self, role=""):
        policies = [policy for policy in self.all("AWS::IAM::Policy") if policy["Roles"][0].startswith(f"<{role}")]
        assert policies
        return [statement for policy in policies for statement in policy["PolicyDocument"]["Statement"]]

    def resources_allowed(self, role, action):
        """Where the role may do any action that starts with `action`."""
        return {
            resource
            for statement in self.statements(role)
            if any(name.startswith(action) for name in listed(statement["Action"]))
            for resource in listed(statement["Resource"])
        }


def flatten(value):
    """Turns references and joins into text, with each reference as <LogicalId>."""
    match value:
        case {"Ref": name}:
            return f"<{name}>"
        case {"Fn::GetAtt": parts}:
            return f"<{'.'.join(parts)}>"
        case {"Fn::Join": [separator, parts]}:
            return separator.join(str(flatten(part)) for part in parts)
        case dict():
            return {name: flatten(item) for name, item in value.items()}
        case list():
            return [flatten(item) for item in value]
    return value


def listed(value):
    return value if isinstance(value, list) else [value]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return Template(tmp_path_factory.mktemp("stage"), stage="pr-123")


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    return Template(tmp_path_factory.mktemp("github"), repository="owner/name")


def test_cfn_lint_accepts_both_stacks(stage, github):
    # W3005 is about redundant DependsOn entries, which the CDK writes itself.
    command = [Path(sys.executable).with_name("cfn-lint"), "--ignore-checks=W3005", "-t", stage.path, github.path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_stage_is_named_after_its_pull_request(stage):
    assert stage.path.name == "assistant-pr-123.template.json"
    names = {runtime["AgentRuntimeName"] for runtime in stage.all("AWS::BedrockAgentCore::Runtime")}
    assert names == {"assistant_pr_123_agent", "assistant_pr_123_server"}


def test_the_outputs_are_those_that_the_gate_and_the_suite_read(stage):
    for_the_suite = set(re.findall(r"output: (\w+)", (EXAMPLE / "suite.yaml").read_text()))
    assert for_the_suite == {"FinanceUserSecret", "HrUserSecret"}
    for_the_gate = {"RuntimeArn", "RuntimeVersion", "McpRuntimeArn", "SecretId", "OnlineConfigId"}
    assert for_the_gate | for_the_suite <= set(stage.body["Outputs"])


def test_the_secrets_have_the_fields_that_the_gate_reads(stage):
    def fields(output):
        secret = stage.body["Resources"][stage.body["Outputs"][output]["Value"].strip("<>")]["Properties"]
        generator = secret["GenerateSecretString"]
        return {*json.loads(generator["SecretStringTemplate"]), generator["GenerateStringKey"]}

    assert fields("SecretId") == {"client_id", "client_secret", "token_endpoint", "scope", "tap_key"}
    assert (
        fields("HrUserSecret") == fields("FinanceUserSecret") == {"username", "password", "client_id", "client_secret"}
    )


def test_both_runtimes_check_tokens_and_are_given_them(stage):
    runtimes = stage.all("AWS::BedrockAgentCore::Runtime")
    assert {runtime["ProtocolConfiguration"] for runtime in runtimes} == {"HTTP", "MCP"}
    for runtime in runtimes:
        clients = runtime["AuthorizerConfiguration"]["CustomJWTAuthorizer"]["AllowedClients"]
        assert runtime["EnvironmentVariables"]["ALLOWED_CLIENT_IDS"].split(",") == clients
        assert runtime["RequestHeaderConfiguration"] == {"RequestHeaderAllowlist": ["Authorization"]}


def test_the_runtimes_are_given_every_variable_that_the_code_reads(stage):
    source = "".join(path.read_text() for path in (EXAMPLE / "assistant").glob("*.py"))
    agent = next(r for r in stage.all("AWS::BedrockAgentCore::Runtime") if r["ProtocolConfiguration"] == "HTTP")
    assert set(re.findall(r'environ\["(\w+)"\]', source)) < set(agent["EnvironmentVariables"])


def test_no_secret_is_put_in_a_variable_an_output_or_a_log(stage):
    exposed = [stage.all("AWS::BedrockAgentCore::Runtime"), stage.all("AWS::Lambda::Function"), stage.body["Outputs"]]
    assert not re.search("ClientSecret|resolve:secretsmanager", json.dumps(exposed))
    lookups = stage.all("Custom::DescribeCognitoUserPoolClient")
    assert [json.loads(lookup["Create"])["logApiResponseData"] for lookup in lookups] == [False] * 3


def test_machine_clients_have_one_scope_and_cannot_sign_users_in(stage):
    machines = [client for client in stage.all("AWS::Cognito::UserPoolClient") if "AllowedOAuthFlows" in client]
    settings = [(client["AllowedOAuthScopes"], client["ExplicitAuthFlows"]) for client in machines]
    assert settings == [(["assistant/clock"], ["ALLOW_REFRESH_TOKEN_AUTH"])] * 2


def test_the_images_are_for_arm_and_hold_the_tap(stage):
    images = json.loads(stage.path.with_name("assistant-pr-123.assets.json").read_text())["dockerImages"].values()
    sources = [image["source"] for image in images]
    assert {source["dockerBuildTarget"] for source in sources} == {"agent", "server"}
    for source in sources:
        assert source["platform"] == "linux/arm64"
        assert (stage.path.parent / source["directory"] / "agentcore_eval_tap.py").is_file()


def test_live_traffic_is_sampled(stage):
    (online,) = stage.all("AWS::BedrockAgentCore::OnlineEvaluationConfig")
    assert (online["ExecutionStatus"], online["Rule"]["SamplingConfig"]["SamplingPercentage"]) == ("ENABLED", 10)
    assert online["DataSourceConfig"]["CloudWatchLogs"]["ServiceNames"] == ["assistant_pr_123_agent.DEFAULT"]


def test_online_evaluation_can_query_every_endpoints_logs_before_it_is_created(stage):
    for action in ("logs:StartQuery", "logs:GetQueryResults", "logs:PutIndexPolicy"):
        groups = stage.resources_allowed("OnlineEvaluation", action)
        assert any(re.search(r"/runtimes/<Agent\w+\.AgentRuntimeId>\*$", group) for group in groups)
    (online,) = [item for item in stage.body["Resources"].values() if item["Type"].endswith("OnlineEvaluationConfig")]
    assert any("DefaultPolicy" in name for name in online["DependsOn"])


def test_the_agent_can_have_its_spans_delivered(stage):
    assert "*" in stage.resources_allowed("AgentRole", "logs:PutResourcePolicy")


def test_ci_can_use_built_in_evaluators_under_both_their_arns(github):
    assert github.resources_allowed("CiRole", "bedrock-agentcore:Evaluate") >= {
        "arn:<AWS::Partition>:bedrock-agentcore:<AWS::Region>:<AWS::AccountId>:evaluator/Builtin.*",
        "arn:<AWS::Partition>:bedrock-agentcore:::evaluator/Builtin.*",
    }


def test_ci_can_score_traffic_and_delete_only_its_own_evaluators(github):
    assert github.resources_allowed("CiRole", "bedrock-agentcore:StartBatchEvaluation") == {"*"}
    (evaluators,) = github.resources_allowed("CiRole", "bedrock-agentcore:DeleteEvaluator")
    assert evaluators.endswith(":evaluator/assistant_*")


def test_destroying_a_stage_retains_nothing(stage):
    assert {item.get("DeletionPolicy", "Delete") for item in stage.body["Resources"].values()} == {"Delete"}


def test_only_actions_without_resources_are_allowed_everywhere(stage, github):
    statements = [*stage.statements(), *github.statements()]
    everywhere = [action for item in statements if "*" in listed(item["Resource"]) for action in listed(item["Action"])]
    assert [action for action in everywhere if not re.fullmatch(UNSCOPED_ACTIONS, action)] == []


def test_the_agent_has_one_secret_and_one_model_and_the_server_neither(stage):
    (secret,) = stage.resources_allowed("AgentRole", "secretsmanager:")
    assert "AgentSecret" in secret
    models = {arn.rpartition("/")[2] for arn in stage.resources_allowed("AgentRole", "bedrock:")}
    assert models == {"global.anthropic.claude-sonnet-4-6", "anthropic.claude-sonnet-4-6"}
    assert not stage.resources_allowed("ServerRole", ("secretsmanager:", "bedrock:"))


def test_the_runtimes_cannot_write_to_the_authority(stage, github):
    assert not stage.resources_allowed("", "s3:")
    (policy,) = github.all("AWS::S3::BucketPolicy")
    (denial,) = [item for item in policy["PolicyDocument"]["Statement"] if "NotAction" in item]
    assert (denial["Effect"], denial["NotAction"]) == ("Deny", ["s3:Get*", "s3:List*"])
    for runtime in stage.all("AWS::BedrockAgentCore::Runtime"):
        role = stage.body["Resources"][runtime["RoleArn"].strip("<>").removesuffix(".Arn")]["Properties"]
        assert denial["Condition"]["ArnLike"]["aws:PrincipalArn"].endswith(f":role{role['Path']}*")


def test_ci_can_read_the_authority_and_not_write_to_it(stage, github):
    (bucket,) = github.all("AWS::S3::Bucket")
    assert stage.body["Outputs"]["AuthorityBucket"]["Value"] == bucket["BucketName"]
    actions = {action for item in github.statements("CiRole") for action in listed(item["Action"])}
    assert {action for action in actions if action.startswith("s3:")} == {"s3:GetObject*", "s3:GetBucket*", "s3:List*"}


def test_ci_can_read_the_gates_secrets_and_not_the_agents(stage, github):
    (pattern,) = github.resources_allowed("CiRole", "secretsmanager:")
    prefix = pattern.partition(":secret:")[2].removesuffix("*")
    readable = [secret.get("Name", "").startswith(prefix) for secret in stage.all("AWS::SecretsManager::Secret")]
    assert sorted(readable) == [False, True, True, True]


def test_ci_can_query_both_log_groups_that_spans_go_to(github):
    for action in ("logs:StartQuery", "logs:GetQueryResults"):
        groups = {arn.partition(":log-group:")[2] for arn in github.resources_allowed("CiRole", action)}
        assert {"aws/spans:*", "/aws/bedrock-agentcore/runtimes/assistant_*:*"} <= groups


def test_ci_can_check_transaction_search_and_run_the_agent_inside_a_job(stage, github):
    assert github.resources_allowed("CiRole", "xray:GetTraceSegmentDestination") == {"*"}
    assert github.resources_allowed("CiRole", "bedrock:") == stage.resources_allowed("AgentRole", "bedrock:")


def test_only_the_named_repository_can_assume_the_ci_role(github):
    (role,) = github.all("AWS::IAM::Role")
    (trust,) = role["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Condition"]["StringEquals"] == {"token.actions.githubusercontent.com:aud": "sts.amazonaws.com"}
    subjects = trust["Condition"]["StringLike"]["token.actions.githubusercontent.com:sub"]
    assert {tuple(subject.split(":")[:2]) for subject in subjects} == {
        ("repo", "owner/name"),
        ("repo", "owner@*/name@*"),
    }


def test_an_existing_provider_is_reused(tmp_path):
    arn = "arn:aws:iam::123456789012:oidc-provider/token.actions.githubusercontent.com"
    template = Template(tmp_path, repository="owner@1/name@2", **{"provider-arn": arn})
    assert template.all("AWS::IAM::OIDCProvider") == []
    (trust,) = template.all("AWS::IAM::Role")[0]["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"]["Federated"] == arn
    subjects = trust["Condition"]["StringLike"]["token.actions.githubusercontent.com:sub"]
    assert {subject.split(":")[1] for subject in subjects} == {"owner@1/name@2"}


@pytest.mark.parametrize(
    ("context", "message"),
    [({}, "Give either"), ({"repository": "owner/*"}, "no wildcard"), ({"stage": "feature/x"}, "stage must be")],
)
def test_bad_context_is_refused(tmp_path, context, message):
    result = synthesise(tmp_path, **context)
    assert result.returncode != 0
    assert message in result.stderr
