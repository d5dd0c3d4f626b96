"""A span of the agent's own making, with the two attributes that AgentCore Evaluations reads from any framework."""

from gate.traces.messages import Message
from gate.traces.span import Role, Span

ATTRIBUTES = PROMPT, RESPONSE = "agentcore.invocation.user_prompt", "agentcore.invocation.agent_response"


class AgentCoreSpan(Span):
    INPUTS = (PROMPT,)
    OUTPUTS = (RESPONSE,)
    REMEDY = f"set both {PROMPT} and {RESPONSE} on the span"

    def read_role(self) -> Role:
        return Role.AGENT

    def read_outputs(self) -> list[Message]:
        if RESPONSE in self.attributes:
            return [Message("assistant", str(self.attributes[RESPONSE]))]
        return super().read_outputs()
