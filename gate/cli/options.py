"""The action's inputs as the command's options."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click

from gate.config.settings import INPUTS, SECRET_INPUTS, Settings, default_of, input_name
from gate.engine.context import Context
from gate.report.terminal import Terminal

F = TypeVar("F", bound=Callable[..., Any])
FLAGS = ("comment", "show-text")
REPEATABLE = ("evaluators", "prompts", "mcp-runtime-arn", "mcp-url", "traces", "only")
OF_THE_VERDICT = (
    "baseline",
    "archive",
    "show-text",
    "template",
    "comment",
    "comment-key",
    "pull-request",
    "output-dir",
)
SECRETS_HELP = "Secrets come from AGENTCORE_EVAL_CLIENT_SECRET, AGENTCORE_EVAL_TAP_KEY and GITHUB_TOKEN."


def variable_for(secret_input: str) -> str:
    return (
        "GITHUB_TOKEN" if secret_input == "github-token" else f"AGENTCORE_EVAL_{secret_input.upper().replace('-', '_')}"
    )


def input_options(names: Iterable[str]) -> Callable[[F], F]:
    """Secrets get no option, since arguments show in the process list and the job's log."""

    def decorate(command: F) -> F:
        for name in reversed([name for name in names if name not in SECRET_INPUTS]):
            described = f"{INPUTS[name].description}" + (
                f"  [default: {default}]" if (default := default_of(name)) else ""
            )
            if name in FLAGS:
                command = click.option(
                    f"--{name}", is_flag=False, flag_value="true", metavar="[true|false]", help=described
                )(command)
            else:
                command = click.option(f"--{name}", multiple=name in REPEATABLE, help=described)(command)
        return command

    return decorate


def inputs_from(options: Mapping[str, Any]) -> dict[str, str]:
    given = {
        input_name(name): "\n".join(value) if isinstance(value, tuple) else value for name, value in options.items()
    }
    given |= {name: os.environ.get(variable_for(name)) for name in SECRET_INPUTS}
    return {name: value for name, value in given.items() if value and value.strip()}


def context_from(options: Mapping[str, Any]) -> Context:
    """For the commands that give no verdict."""
    return Context(Settings.from_inputs(inputs_from(options)), Terminal())
