"""A span of the agent's own making, with the two attributes that AgentCore Evaluations reads from any framework."""

from gate.traces.messages import RecordedMessage
from gate.traces.span import Span, SpanRole

ATTRIBUTES = PROMPT, RESPONSE = "agentcore.invocation.user_prompt", "agentcore.invocation.agent_response"


class AgentCoreSpan(Span):
    """An agent span that has the `agentcore.invocation` attributes."""

    INPUTS = (PROMPT,)
    OUTPUTS = (RESPONSE,)
    REMEDY = f"set both {PROMPT} and {RESPONSE} on the span"

    def read_role(self) -> SpanRole:
        return SpanRole.AGENT

    def read_outputs(self) -> list[RecordedMessage]:
        if RESPONSE in self.attributes:
            return [RecordedMessage("assistant", str(self.attributes[RESPONSE]))]
        return super().read_outputs()
