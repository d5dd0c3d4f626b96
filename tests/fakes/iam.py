"""STS and IAM's simulator, and one role's policy enforced on the other fake services."""

import re
from fnmatch import fnmatchcase
from xml.sax.saxutils import escape

from tests.fakes.server import Response, aws_error

ACCOUNT = "111122223333"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/ci/gate"
_AGENTCORE = f"arn:aws:bedrock-agentcore:eu-west-1:{ACCOUNT}:"
_LOG_GROUP = f"arn:aws:logs:eu-west-1:{ACCOUNT}:log-group:"


def _endpoint(runtime, name):
    return [f"{_AGENTCORE}runtime/{runtime}", f"{_AGENTCORE}runtime/{runtime}/runtime-endpoint/{name}"]


def _harness(name, endpoint):
    return [f"{_AGENTCORE}harness/{name}", f"{_AGENTCORE}harness/{name}/harness-endpoint/{endpoint}"]


def _evaluator(name):
    """Built-in ones too are authorised under the caller's region and account, whatever ARN the API gives them."""
    return [f"{_AGENTCORE}evaluator/{name}"]


def _secret(call):
    name = call.body["SecretId"]
    return [name if name.startswith("arn:") else f"arn:aws:secretsmanager:eu-west-1:{ACCOUNT}:secret:{name}-Ab12Cd"]


# For each route, the action that it needs and the resources that it touches.
_ROUTES = {
    r"/runtimes/([\w-]+)/": ("bedrock-agentcore:GetAgentRuntime", lambda _, runtime: _endpoint(runtime, "")[:1]),
    r"/runtimes/([\w-]+)/runtime-endpoints/(\w+)/": (
        "bedrock-agentcore:GetAgentRuntimeEndpoint",
        lambda _, *names: _endpoint(*names),
    ),
    **{
        rf"/runtimes/.*:runtime/([\w-]+)/{path}": (
            action,
            lambda call, runtime: _endpoint(runtime, call.query["qualifier"]),
        )
        for path, action in {
            "invocations": "bedrock-agentcore:InvokeAgentRuntime",
            "stopruntimesession": "bedrock-agentcore:StopRuntimeSession",
        }.items()
    },
    r"/harnesses/([\w-]+-\w+)": ("bedrock-agentcore:GetHarness", lambda _, name: _harness(name, "")[:1]),
    r"/harnesses/([\w-]+)/endpoints/(\w+)": (
        "bedrock-agentcore:GetHarnessEndpoint",
        lambda _, *names: _harness(*names),
    ),
    "/harnesses/invoke": (
        "bedrock-agentcore:InvokeHarness",
        lambda call: _harness(call.query["harnessArn"].rpartition("/")[2], call.query["qualifier"]),
    ),
    r"/runtimes/.*:harness/([\w-]+)/stopruntimesession": (
        "bedrock-agentcore:StopRuntimeSession",
        lambda call, name: _harness(name, call.query["qualifier"]),
    ),
    r"/datasets/([\w-]+)": ("bedrock-agentcore:GetDataset", lambda _, name: [f"{_AGENTCORE}dataset/{name}"]),
    r"/datasets/([\w-]+)/examples/list": (
        "bedrock-agentcore:ListDatasetExamples",
        lambda _, name: [f"{_AGENTCORE}dataset/{name}"],
    ),
    "/evaluations/evaluate/(.*)": ("bedrock-agentcore:Evaluate", lambda _, name: _evaluator(name)),
    "/evaluators/(.*)": ("bedrock-agentcore:GetEvaluator", lambda _, name: _evaluator(name)),
    "/GetTraceSegmentDestination": ("xray:GetTraceSegmentDestination", lambda _: ["*"]),
    "StartQuery": ("logs:StartQuery", lambda call: [f"{_LOG_GROUP}{call.body['logGroupName']}:log-stream:"]),
    "GetQueryResults": ("logs:GetQueryResults", lambda _: [f"{_LOG_GROUP}aws/spans:log-stream:"]),
    "GetSecretValue": ("secretsmanager:GetSecretValue", _secret),
    "PutSecretValue": ("secretsmanager:PutSecretValue", _secret),
}


class Iam:
    def __init__(self, server):
        self.statements = [{"Action": ["*"], "Resource": ["*"]}]
        self.caller = f"arn:aws:sts::{ACCOUNT}:assumed-role/gate/session"
        self.refusals = {}  # an error code, by the operation of STS or IAM
        self.conditions = []  # keys that the simulator is not given
        self.used, self.denied = set(), set()  # actions
        server.on("/", self._query)
        for route, (action, resources) in _ROUTES.items():
            server.on(route, lambda call, *groups, a=action, r=resources: self._guard(call, a, r(call, *groups)))

    def allows(self, action, resource):
        return any(
            any(fnmatchcase(action, pattern) for pattern in statement["Action"])
            and any(fnmatchcase(resource, pattern) for pattern in statement["Resource"])
            for statement in self.statements
        )

    def revoke(self, action):
        self.statements = [s | {"Action": [a for a in s["Action"] if a != action]} for s in self.statements]

    def _guard(self, call, action, resources):
        if not call.headers.get("Authorization", "").startswith("AWS4"):
            return None
        self.used.add(action)
        if all(self.allows(action, resource) for resource in resources):
            return None
        self.denied.add(action)
        return aws_error(403, "AccessDeniedException")

    def _query(self, call):
        form = call.form
        operation = form["Action"]
        if code := self.refusals.get(operation):
            return _xml(f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>", 403)
        if operation == "SimulatePrincipalPolicy" and form["PolicySourceArn"] != ROLE:
            return _xml("<ErrorResponse><Error><Code>NoSuchEntity</Code></Error></ErrorResponse>", 404)
        results = {
            "GetCallerIdentity": lambda: f"<Arn>{self.caller}</Arn>",
            "GetRole": lambda: f"<Role><Arn>{ROLE}</Arn></Role>",
            "SimulatePrincipalPolicy": lambda: self._simulate(form),
        }
        result = f"<{operation}Result>{results[operation]()}</{operation}Result>"
        return _xml(f"<{operation}Response>{result}</{operation}Response>")

    def _simulate(self, form):
        action, resource = form["ActionNames.member.1"], form["ResourceArns.member.1"]
        assert re.fullmatch(r"\*|arn:aws:[\w-]+:[^:]*:[^:]*:.+", resource)
        missing = "".join(f"<member>{key}</member>" for key in self.conditions)
        decision = "allowed" if self.allows(action, resource) and not missing else "implicitDeny"
        return (
            f"<EvaluationResults><member><EvalResourceName>{escape(resource)}</EvalResourceName>"
            f"<EvalDecision>{decision}</EvalDecision><MissingContextValues>{missing}</MissingContextValues>"
            "</member></EvaluationResults>"
        )


def _xml(text, status=200):
    return Response(text.encode(), status, {"Content-Type": "text/xml"})
