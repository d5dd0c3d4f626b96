"""Matching tool calls against the names and arguments that a suite gives."""

GATEWAY_SEPARATOR = "___"  # AgentCore Gateway names a tool target___tool


def same_tool(written: str, actual: str) -> bool:
    """Whether a name in a suite means this tool. A bare name stands for that tool behind any Gateway target."""
    return actual == written or actual.endswith(GATEWAY_SEPARATOR + written)
