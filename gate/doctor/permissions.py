"""What each feature needs of the gate's AWS role: the one table behind init, doctor and docs/iam.md."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from gate.model.values import Document

_AGENTCORE = "arn:{partition}:bedrock-agentcore:{region}:{account}:"
_LOG_GROUP = "arn:{partition}:logs:{region}:{account}:log-group:"
_BUCKET = "arn:{partition}:s3:::{bucket}"
_RUNTIME = _AGENTCORE + "runtime/{runtime}"
_ENDPOINT = _RUNTIME + "/runtime-endpoint/{qualifier}"
_HARNESS = _AGENTCORE + "harness/{harness}"
_HARNESS_ENDPOINT = _HARNESS + "/harness-endpoint/{qualifier}"
_EVALUATOR = _AGENTCORE + "evaluator/{evaluator}"
# The API gives AWS's own evaluators this ARN, though IAM authorises them under the caller's region and account.
_SHARED_EVALUATOR = "arn:{partition}:bedrock-agentcore:::evaluator/{evaluator}"
_BATCH_RESULTS = _LOG_GROUP + "/aws/bedrock-agentcore/evaluations/batch-evaluations/*"
_BUILT_IN_BY_NAME = re.compile(r":[^:]*:[^:]*:evaluator/Builtin\..*")


class Allow:
    """Actions of one service, and their resources. `aliases` are other ARNs of those, which a policy names too."""

    def __init__(self, service: str, actions: str, *resources: str, aliases: tuple[str, ...] = ()) -> None:
        self.actions = [f"{service}:{action}" for action in actions.split()]
        self.resources = resources
        self.aliases = aliases


class Feature(Enum):
    """A part of the gate that calls AWS: when it is used, and what its role must allow."""

    RUNTIME = (
        "Each runtime in `runtime-arn` and `mcp-runtime-arn`",
        Allow("bedrock-agentcore", "GetAgentRuntime", _RUNTIME),
        Allow("bedrock-agentcore", "GetAgentRuntimeEndpoint", _RUNTIME, _ENDPOINT),
    )
    SIGNED_CALLS = (
        "Each of those that has no JWT authorizer",
        Allow("bedrock-agentcore", "InvokeAgentRuntime StopRuntimeSession", _RUNTIME, _ENDPOINT),
    )
    HARNESS = (
        "A managed harness in `runtime-arn`",
        Allow("bedrock-agentcore", "GetHarness", _HARNESS),
        Allow("bedrock-agentcore", "GetHarnessEndpoint", _HARNESS, _HARNESS_ENDPOINT),
    )
    SIGNED_HARNESS_CALLS = (
        "A managed harness that has no JWT authorizer",
        Allow("bedrock-agentcore", "InvokeHarness InvokeAgentRuntime StopRuntimeSession", _HARNESS, _HARNESS_ENDPOINT),
    )
    DATASET = (
        "A managed dataset in `dataset`",
        Allow("bedrock-agentcore", "GetDataset ListDatasetExamples", _AGENTCORE + "dataset/{dataset}"),
    )
    GATEWAY = (
        "A Gateway in `mcp-url` that takes SigV4",
        Allow("bedrock-agentcore", "InvokeGateway", _AGENTCORE + "gateway/{gateway}"),
    )
    SPANS = (
        "Spans without the tap, and `traffic`: both `aws/spans` and the runtime's own group",
        Allow("logs", "StartQuery GetQueryResults", _LOG_GROUP + "{group}:*"),
    )
    TRANSACTION_SEARCH = ("Spans without the tap", Allow("xray", "GetTraceSegmentDestination", "*"))
    BUILT_IN = (
        "Each built-in evaluator",
        Allow("bedrock-agentcore", "Evaluate", _EVALUATOR, aliases=(_SHARED_EVALUATOR,)),
    )
    THIRD_PARTY = (
        "Each third-party evaluator",
        Allow("bedrock-agentcore", "GetEvaluator Evaluate", _EVALUATOR, aliases=(_SHARED_EVALUATOR,)),
    )
    CUSTOM = ("Each custom evaluator", Allow("bedrock-agentcore", "GetEvaluator Evaluate", _EVALUATOR))
    STREAMED_MODEL = (
        "A custom evaluator's model, and that of an agent inside the job",
        Allow("bedrock", "InvokeModel InvokeModelWithResponseStream", "{model_arn}"),
    )
    RESPONSES_MODEL = (
        "A custom evaluator whose model is set by `responsesEvaluatorModelConfig`",
        Allow("bedrock-mantle", "CreateInference", "arn:{partition}:bedrock-mantle:{region}:{account}:project/*"),
    )
    LAMBDA = ("A code-based evaluator", Allow("lambda", "GetFunction InvokeFunction", "{function_arn}"))
    EVALUATOR_KEY = ("A custom evaluator under your own KMS key", Allow("kms", "Decrypt", "{key_arn}"))
    SECRET = (
        "`secret-id`, and each secret in a suite or rubric",
        Allow("secretsmanager", "GetSecretValue", "{secret_arn}"),
    )
    WRITE_BACK = ("A secret that holds a refresh token", Allow("secretsmanager", "PutSecretValue", "{secret_arn}"))
    JUDGE = ("A rubric's judge on Bedrock", Allow("bedrock", "InvokeModel", "{model_arn}"))
    MODEL = (
        "`model` on Bedrock, for simulated users and for judging `expected` and `assertions`",
        Allow("bedrock", "InvokeModel", "{model_arn}"),
    )
    S3_SOURCE = (
        "A source or artifact in S3. Without listing, a missing object looks like a denial",
        Allow("s3", "GetObject", _BUCKET + "/{key}"),
        Allow("s3", "ListBucket", _BUCKET),
    )
    MEMORY = (
        "A source in AgentCore Memory",
        Allow("bedrock-agentcore", "ListMemoryRecords", _AGENTCORE + "memory/{memory}"),
    )
    GUARDRAIL = ("A rubric's guardrail", Allow("bedrock", "ApplyGuardrail", "{guardrail_arn}"))
    ARCHIVE = (
        "`archive` in S3",
        Allow("s3", "GetObject PutObject", _BUCKET + "/{prefix}*"),
        Allow("s3", "ListBucket", _BUCKET),
    )
    BATCH = (
        "`traffic`. The service writes its results as the caller",
        Allow("bedrock-agentcore", "StartBatchEvaluation", "*"),
        Allow(
            "bedrock-agentcore",
            "GetBatchEvaluation StopBatchEvaluation DeleteBatchEvaluation",
            _AGENTCORE + "batch-evaluate/*",
        ),
        Allow("logs", "DescribeLogGroups", "*"),
        Allow("logs", "CreateLogGroup CreateLogStream PutLogEvents PutRetentionPolicy GetLogEvents", _BATCH_RESULTS),
    )
    BATCH_SPANS = (
        "`traffic`: both groups of spans",
        Allow("logs", "FilterLogEvents GetLogEvents", _LOG_GROUP + "{group}:*"),
    )
    ONLINE = (
        "Each config in `online`",
        Allow("bedrock-agentcore", "GetOnlineEvaluationConfig", _AGENTCORE + "online-evaluation-config/{config}"),
    )
    ONLINE_RESULTS = ("The log group of its results", Allow("logs", "FilterLogEvents", _LOG_GROUP + "{group}:*"))

    def __init__(self, when: str, *allows: Allow) -> None:
        self.when, self.allows = when, allows


class Permission(NamedTuple):
    """One action that a run needs, on each of `resources`."""

    action: str
    resources: tuple[str, ...]
    names: Mapping[str, str]  # what filled the resources' blanks
    aliases: tuple[str, ...] = ()  # a written policy allows these too, but a role need not


@dataclass(frozen=True)
class Account:
    """An AWS account in one region, which fills in the table's ARNs."""

    partition: str
    region: str
    id: str

    def needs(self, feature: Feature, **names: str) -> Iterator[Permission]:
        names = {"partition": self.partition, "region": self.region, "account": self.id} | names
        for allow in feature.allows:
            resources = tuple(resource.format_map(names) for resource in allow.resources)
            aliases = tuple(alias.format_map(names) for alias in allow.aliases)
            yield from (Permission(action, resources, names, aliases) for action in allow.actions)

    def arn(self, service: str, resource: str) -> str:
        return f"arn:{self.partition}:{service}:{self.region}:{self.id}:{resource}"


ANY_ACCOUNT = Account("aws", "*", "*")  # for asking whether anything is needed at all


def policy_text(statements: Iterable[Document]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)}, indent=2) + "\n"


def least_policy(permissions: Iterable[Permission], *, made_anew: bool = False) -> str:
    """The text of a policy that allows these permissions.

    `made_anew` allows for a runtime that each deployment makes again, under its old name and a new id.
    """
    resources: dict[str, set[str]] = {}
    for permission in permissions:
        arns = (*permission.resources, *permission.aliases)
        # One evaluator more is then no change of policy. The wildcards also match no region and no account.
        widened = [_BUILT_IN_BY_NAME.sub(":*:*:evaluator/Builtin.*", arn) for arn in arns]
        if made_anew:
            widened = [re.sub(r"((?:runtimes?|harness)/\w+)-[a-zA-Z0-9]+", r"\1-*", arn) for arn in widened]
        resources.setdefault(permission.action, set()).update(widened)
    actions: dict[tuple[str, ...], list[str]] = {}
    for action, its in resources.items():
        actions.setdefault(tuple(sorted(its)), []).append(action)
    return policy_text({"Effect": "Allow", "Action": alike, "Resource": its} for its, alike in actions.items())
