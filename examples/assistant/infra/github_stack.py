"""Deployed once, by a person: the role that workflows assume, and the bucket of facts that the agent cannot edit."""

from aws_cdk import ArnFormat, Aws, CfnOutput, DefaultStackSynthesizer, RemovalPolicy, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from infra.model import may_invoke
from infra.names import AUTHORITY_BUCKET, GATE_SECRETS, PREFIX, RUNTIME_ROLE_PATH

GITHUB_ISSUER = "token.actions.githubusercontent.com"
STS_AUDIENCE = "sts.amazonaws.com"


class GitHubStack(Stack):
    def __init__(self, scope: Construct, id: str, *, repository: str, provider_arn: str | None, model_id: str) -> None:
        super().__init__(scope, id)
        role = iam.Role(self, "CiRole", assumed_by=self._workflows_of(repository, provider_arn))
        self._allow_deploying(role)
        self._allow_gating(role)
        self._allow_batch_evaluation(role)
        self._allow_own_evaluators(role)
        role.add_to_policy(may_invoke(model_id))  # for an agent inside the job, and the rubrics' judge
        authority = self._authority()
        authority.grant_read(role)
        CfnOutput(self, "CiRoleArn", value=role.role_arn)
        CfnOutput(self, "AuthorityBucket", value=authority.bucket_name)

    def _workflows_of(self, repository: str, provider_arn: str | None) -> iam.IPrincipal:
        if not provider_arn:  # an account can hold only one provider for GitHub
            provider = iam.CfnOIDCProvider(
                self, "GitHub", url=f"https://{GITHUB_ISSUER}", client_id_list=[STS_AUDIENCE]
            )
            provider_arn = provider.attr_arn
        jobs = ("pull_request", "ref:refs/heads/main", "environment:*")
        subjects = [f"repo:{name}:{job}" for name in _names_in_subjects(repository) for job in jobs]
        return iam.WebIdentityPrincipal(
            provider_arn,
            {"StringEquals": {f"{GITHUB_ISSUER}:aud": STS_AUDIENCE}, "StringLike": {f"{GITHUB_ISSUER}:sub": subjects}},
        )

    def _allow_deploying(self, role: iam.Role) -> None:
        prefix = f"cdk-{DefaultStackSynthesizer.DEFAULT_QUALIFIER}"
        bootstrap_roles = [
            _role_arn(f"/{prefix}-{job}-role-{Aws.ACCOUNT_ID}-{Aws.REGION}")
            for job in ("deploy", "file-publishing", "image-publishing")
        ]
        _allow(role, ["sts:AssumeRole"], bootstrap_roles)

    def _allow_gating(self, role: iam.Role) -> None:
        """Invoking needs no permission here: both runtimes take bearer tokens."""
        _allow(
            role,
            ["bedrock-agentcore:GetAgentRuntime", "bedrock-agentcore:GetAgentRuntimeEndpoint"],
            [self.format_arn(service="bedrock-agentcore", resource="runtime", resource_name=f"{PREFIX}_*")],
        )
        _allow(
            role,
            ["bedrock-agentcore:Evaluate", "bedrock-agentcore:GetEvaluator"],
            [
                # IAM authorises the first form. The second is the one that the API returns.
                self.format_arn(service="bedrock-agentcore", resource="evaluator/Builtin.*"),
                f"arn:{Aws.PARTITION}:bedrock-agentcore:::evaluator/Builtin.*",
            ],
        )
        _allow(
            role,
            ["bedrock-agentcore:GetOnlineEvaluationConfig"],
            [self.format_arn(service="bedrock-agentcore", resource=f"online-evaluation-config/{PREFIX}_*")],
        )
        log_groups = [
            "aws/spans",
            f"/aws/bedrock-agentcore/runtimes/{PREFIX}_*",
            f"/aws/bedrock-agentcore/evaluations/results/{PREFIX}_*",
        ]
        _allow(
            role,
            ["logs:StartQuery", "logs:GetQueryResults", "logs:FilterLogEvents", "logs:GetLogEvents"],
            [self._arn("logs", "log-group", f"{name}:*") for name in log_groups],
        )
        _allow(role, ["xray:GetTraceSegmentDestination"], ["*"])
        _allow(role, ["secretsmanager:GetSecretValue"], [self._arn("secretsmanager", "secret", f"{GATE_SECRETS}/*")])

    def _allow_batch_evaluation(self, role: iam.Role) -> None:
        """For the input `traffic`. The service writes a job's results as the caller."""
        _allow(role, ["bedrock-agentcore:StartBatchEvaluation", "logs:DescribeLogGroups"], ["*"])
        _allow(
            role,
            [f"bedrock-agentcore:{verb}BatchEvaluation" for verb in ("Get", "Stop", "Delete")],
            [self.format_arn(service="bedrock-agentcore", resource="batch-evaluate/*")],
        )
        log_actions = ("CreateLogGroup", "CreateLogStream", "PutLogEvents", "PutRetentionPolicy", "GetLogEvents")
        _allow(
            role,
            [f"logs:{action}" for action in log_actions],
            [self._arn("logs", "log-group", "/aws/bedrock-agentcore/evaluations/batch-evaluations/*")],
        )

    def _allow_own_evaluators(self, role: iam.Role) -> None:
        """For custom evaluators that a workflow makes, uses and deletes."""
        _allow(role, ["bedrock-agentcore:CreateEvaluator"], ["*"])
        _allow(
            role,
            ["bedrock-agentcore:GetEvaluator", "bedrock-agentcore:Evaluate", "bedrock-agentcore:DeleteEvaluator"],
            [self.format_arn(service="bedrock-agentcore", resource=f"evaluator/{PREFIX}_*")],
        )

    def _authority(self) -> s3.Bucket:
        bucket = s3.Bucket(
            self,
            "Authority",
            bucket_name=AUTHORITY_BUCKET,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            enforce_ssl=True,
            versioned=True,
            removal_policy=RemovalPolicy.RETAIN,
        )
        # Denied here, outside the stage's stack, so that no grant added to a runtime's role can undo it.
        bucket.add_to_resource_policy(
            iam.PolicyStatement(
                effect=iam.Effect.DENY,
                principals=[iam.AnyPrincipal()],
                not_actions=["s3:Get*", "s3:List*"],
                resources=[bucket.bucket_arn, bucket.arn_for_objects("*")],
                conditions={"ArnLike": {"aws:PrincipalArn": _role_arn(f"{RUNTIME_ROLE_PATH}*")}},
            )
        )
        return bucket

    def _arn(self, service: str, kind: str, name: str) -> str:
        return self.format_arn(
            service=service, resource=kind, resource_name=name, arn_format=ArnFormat.COLON_RESOURCE_NAME
        )


def _names_in_subjects(repository: str) -> list[str]:
    """How OIDC subjects may name the repository. Those of one made since July 2026 hold its ids too."""
    if "@" in repository:
        return [repository]
    owner, name = repository.split("/")
    return [repository, f"{owner}@*/{name}@*"]


def _role_arn(path_and_name: str) -> str:
    return f"arn:{Aws.PARTITION}:iam::{Aws.ACCOUNT_ID}:role{path_and_name}"


def _allow(role: iam.Role, actions: list[str], resources: list[str]) -> None:
    role.add_to_policy(iam.PolicyStatement(actions=actions, resources=resources))
