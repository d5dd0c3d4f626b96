"""The endpoint of an AgentCore runtime or managed harness, and the names that follow from its ARN."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

_ARN = re.compile(
    r"arn:(aws[a-z-]*):bedrock-agentcore:([a-z0-9-]+):(\d{12}):(runtime|harness)/([a-zA-Z]\w*-[a-zA-Z0-9]+)"
)
ARN_HINT = "should look like arn:aws:bedrock-agentcore:us-east-1:123456789012:runtime/NAME-AbCdE12345"
SHARED_SPANS_GROUP = "aws/spans"
LOCAL_PORTS = {"http": 8080, "agui": 8080, "a2a": 9000}  # as AgentCore's contract for each protocol has them
PROTOCOLS = tuple(LOCAL_PORTS)


def local_url(protocol: str | None) -> str:
    """Where an agent listens on its own machine, unless it is told otherwise."""
    return f"http://127.0.0.1:{LOCAL_PORTS[protocol or 'http']}"


@dataclass(frozen=True)
class Runtime:
    """A runtime, or a managed harness, with the endpoint that is called."""

    arn: str
    partition: str
    region: str
    account: str
    id: str
    qualifier: str = "DEFAULT"
    kind: str = "runtime"  # or harness

    @classmethod
    def at(cls, arn: str, qualifier: str = "DEFAULT") -> Self:
        if found := _ARN.fullmatch(arn):
            return cls(arn, found[1], found[2], found[3], found[5], qualifier, found[4])
        if endpoint := re.search(r"/(runtime|harness)-endpoint/", arn):
            raise ValueError(f"this is an endpoint's ARN; cut it before {endpoint[0]} and give the rest as qualifier")
        raise ValueError(ARN_HINT)

    @property
    def is_harness(self) -> bool:
        return self.kind == "harness"

    @property
    def name(self) -> str:
        return self.id.rpartition("-")[0]

    @property
    def log_group(self) -> str:
        """The runtime's own log group. A harness writes to that of the runtime that hosts it."""
        return f"/aws/bedrock-agentcore/runtimes/{self.id}-{self.qualifier}"

    def url(self, endpoint: str, operation: str) -> str:
        endpoint, arn = endpoint.rstrip("/"), quote(self.arn, safe="")
        if self.is_harness and operation == "invocations":
            return f"{endpoint}/harnesses/invoke?harnessArn={arn}&qualifier={self.qualifier}"
        return f"{endpoint}/runtimes/{arn}/{operation}?qualifier={self.qualifier}"
