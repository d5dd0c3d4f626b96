"""One stage of the assistant, such as a pull request's: identities, both runtimes and online evaluation."""

from pathlib import Path

from aws_cdk import Aws, CfnOutput, Duration, Stack
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_ecr_assets as ecr_assets
from aws_cdk import aws_iam as iam
from constructs import Construct

from infra.identities import Identities
from infra.model import may_invoke
from infra.names import AUTHORITY_BUCKET, RUNTIME_ROLE_PATH, agentcore_name


class StageStack(Stack):
    def __init__(
        self, scope: Construct, id: str, *, stage: str, source: Path, model_id: str, sampling_percentage: float
    ) -> None:
        super().__init__(scope, id)
        self._stage = stage
        self._source = source
        self._identities = identities = Identities(self, "Identities", stage=stage)

        server = self._runtime("server", agentcore.ProtocolType.MCP, {})
        agent = self._runtime(
            "agent",
            agentcore.ProtocolType.HTTP,
            {
                "MCP_URL": _invocation_url(server),
                "AGENT_SECRET_ID": identities.agent_secret.secret_arn,
                "BEDROCK_MODEL_ID": model_id,
            },
        )
        identities.agent_secret.grant_read(agent)
        agent.add_to_role_policy(may_invoke(model_id))
        online = self._online_evaluation(agent, sampling_percentage)

        outputs = {
            "RuntimeArn": agent.agent_runtime_arn,
            "RuntimeVersion": str(agent.agent_runtime_version),
            "McpRuntimeArn": server.agent_runtime_arn,
            "SecretId": identities.gate_secret.secret_arn,
            "OnlineConfigId": online.online_evaluation_config_id,
            "AuthorityBucket": AUTHORITY_BUCKET,
            **{f"{role.title()}UserSecret": secret.secret_arn for role, secret in identities.user_secrets.items()},
        }
        for name, value in outputs.items():
            CfnOutput(self, name, value=value)

    def _runtime(self, part: str, protocol: agentcore.ProtocolType, environment: dict[str, str]) -> agentcore.Runtime:
        name = agentcore_name(self._stage, part)
        pool, clients = self._identities.pool, self._identities.clients
        return agentcore.Runtime(
            self,
            part.title(),
            runtime_name=name,
            agent_runtime_artifact=agentcore.AgentRuntimeArtifact.from_asset(
                str(self._source), target=part, platform=ecr_assets.Platform.LINUX_ARM64
            ),
            execution_role=self._role(part, name),
            protocol_configuration=protocol,
            authorizer_configuration=agentcore.RuntimeAuthorizerConfiguration.using_cognito(pool, clients),
            request_header_configuration=agentcore.RequestHeaderConfiguration(allowlisted_headers=["Authorization"]),
            environment_variables={
                "AWS_DEFAULT_REGION": Aws.REGION,
                "TOKEN_ISSUER": pool.user_pool_provider_url,
                "JWKS_URL": f"{pool.user_pool_provider_url}/.well-known/jwks.json",
                "ALLOWED_CLIENT_IDS": ",".join(client.user_pool_client_id for client in clients),
                **environment,
            },
        )

    def _role(self, part: str, runtime_name: str) -> iam.Role:
        """The path is what the authority bucket's policy recognises a runtime by."""
        runtime = self.format_arn(service="bedrock-agentcore", resource="runtime", resource_name=f"{runtime_name}*")
        conditions = {"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}, "ArnLike": {"aws:SourceArn": runtime}}
        role = iam.Role(
            self,
            f"{part.title()}Role",
            path=RUNTIME_ROLE_PATH,
            assumed_by=iam.ServicePrincipal("bedrock-agentcore.amazonaws.com", conditions=conditions),
            max_session_duration=Duration.hours(8),
        )
        # AgentCore needs this to deliver spans to the runtime's log group, and the Runtime construct leaves it out.
        # IAM lists no resource type for the action, so a grant on that group alone may match nothing.
        role.add_to_policy(iam.PolicyStatement(actions=["logs:PutResourcePolicy"], resources=["*"]))
        return role

    def _online_evaluation(self, agent: agentcore.Runtime, percentage: float) -> agentcore.OnlineEvaluationConfig:
        evaluators = (agentcore.BuiltinEvaluator.GOAL_SUCCESS_RATE, agentcore.BuiltinEvaluator.CORRECTNESS)
        online = agentcore.OnlineEvaluationConfig(
            self,
            "OnlineEvaluation",
            online_evaluation_config_name=agentcore_name(self._stage, "online"),
            data_source=agentcore.DataSourceConfig.from_agent_runtime_endpoint(agent),
            evaluators=[agentcore.EvaluatorSelector.builtin(evaluator) for evaluator in evaluators],
            sampling_percentage=percentage,
            execution_status=agentcore.ExecutionStatus.ENABLED,
        )
        # The construct grants one endpoint's log group, and the service may check for all of the runtime's.
        log_groups = f"/aws/bedrock-agentcore/runtimes/{agent.agent_runtime_id}*"
        grant = iam.Grant.add_to_principal(
            grantee=online,
            actions=["logs:StartQuery", "logs:GetQueryResults", "logs:DescribeIndexPolicies", "logs:PutIndexPolicy"],
            resource_arns=[f"arn:{Aws.PARTITION}:logs:{Aws.REGION}:{Aws.ACCOUNT_ID}:log-group:{log_groups}"],
        )
        grant.apply_before(online.node.find_child("Resource"))  # the service checks the role on creation
        return online


def _invocation_url(runtime: agentcore.Runtime) -> str:
    # CloudFormation cannot percent-encode, so the ARN is put together already encoded.
    parts = ["arn", Aws.PARTITION, "bedrock-agentcore", Aws.REGION, Aws.ACCOUNT_ID]
    arn = "%3A".join([*parts, f"runtime%2F{runtime.agent_runtime_id}"])
    return f"https://bedrock-agentcore.{Aws.REGION}.{Aws.URL_SUFFIX}/runtimes/{arn}/invocations?qualifier=DEFAULT"
