"""An AgentCore runtime endpoint, and the names that follow from its ARN."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

_ARN = re.compile(r"arn:(aws[a-z-]*):bedrock-agentcore:([a-z0-9-]+):(\d{12}):runtime/([a-zA-Z]\w*-[a-zA-Z0-9]+)")
SHARED_SPANS_GROUP = "aws/spans"


@dataclass(frozen=True)
class Runtime:
    arn: str
    partition: str
    region: str
    account: str
    id: str
    qualifier: str = "DEFAULT"

    @classmethod
    def at(cls, arn: str, qualifier: str = "DEFAULT") -> Self:
        if found := _ARN.fullmatch(arn):
            return cls(arn, found[1], found[2], found[3], found[4], qualifier)
        if "/runtime-endpoint/" in arn:
            raise ValueError(
                "this is an endpoint's ARN; cut it before /runtime-endpoint/ and give the rest as qualifier"
            )
        raise ValueError("should look like arn:aws:bedrock-agentcore:us-east-1:123456789012:runtime/NAME-AbCdE12345")

    @property
    def name(self) -> str:
        return self.id.rpartition("-")[0]

    @property
    def log_group(self) -> str:
        return f"/aws/bedrock-agentcore/runtimes/{self.id}-{self.qualifier}"

    def url(self, endpoint: str, operation: str) -> str:
        return f"{endpoint.rstrip('/')}/runtimes/{quote(self.arn, safe='')}/{operation}?qualifier={self.qualifier}"
