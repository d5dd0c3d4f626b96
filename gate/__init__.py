"""A pull request gate for Amazon Bedrock AgentCore agents. `evaluate` runs it from Python."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gate.api import evaluate
    from gate.checks.python.subject import Subject
    from gate.conversation.user import User
    from gate.judges.protocol import Judge
    from gate.model.errors import BadInput
    from gate.model.results import Report
    from gate.model.turns import Turn
    from gate.sources.protocol import SpanSource
    from gate.targets.protocol import Message, Target

# Imported on first use, so that the Lambda evaluator and the command load only what they need.
_HOMES = {
    "BadInput": "model.errors",
    "Judge": "judges.protocol",
    "Message": "targets.protocol",
    "Report": "model.results",
    "SpanSource": "sources.protocol",
    "Subject": "checks.python.subject",
    "Target": "targets.protocol",
    "Turn": "model.turns",
    "User": "conversation.user",
    "evaluate": "api",
}
__all__ = ["BadInput", "Judge", "Message", "Report", "SpanSource", "Subject", "Target", "Turn", "User", "evaluate"]


if not TYPE_CHECKING:  # or a type checker would take any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gate' has no attribute {name!r}")
        return getattr(import_module(f"gate.{_HOMES[name]}"), name)
