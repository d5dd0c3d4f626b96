"""The action's inputs as the command's options."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click

from gate.clients.bundle import Clients
from gate.config.discovery import with_outputs
from gate.config.file import with_config
from gate.config.settings import (
    INPUTS,
    SECRET_INPUTS,
    Settings,
    default_of,
    input_name,
    secrets_from_environment,
    variable_for,
)
from gate.model.console import RedactingConsole
from gate.model.errors import BadInput
from gate.model.redaction import Redactor, Secrets
from gate.report.terminal import Terminal

F = TypeVar("F", bound=Callable[..., Any])
FLAGS = ("comment", "show-text", "stop-early")
REPEATABLE = (
    "dataset",
    "evaluators",
    "prompts",
    "mcp-runtime-arn",
    "mcp-url",
    "traces",
    "only",
    "merge",
    "ignore-keys",
)
OF_THE_VERDICT = (
    "config",
    "ignore-keys",
    "baseline",
    "archive",
    "show-text",
    "template",
    "comment",
    "comment-key",
    "pull-request",
    "output-dir",
)
SECRETS_HELP = f"Secrets come from {', '.join(map(variable_for, SECRET_INPUTS))}."


def input_options(names: Iterable[str]) -> Callable[[F], F]:
    """The command's options for some inputs.

    Secrets get no option, since arguments show in the process list and the job's log.
    """

    def decorate(command: F) -> F:
        for name in reversed([name for name in names if name not in (*SECRET_INPUTS, "withdraw")]):
            described = f"{INPUTS[name].description}" + (
                f"  [default: {default}]" if (default := default_of(name)) else ""
            )
            if name in FLAGS:
                command = click.option(
                    f"--{name}", is_flag=False, flag_value="true", multiple=True, metavar="[true|false]", help=described
                )(command)
            else:
                command = click.option(f"--{name}", multiple=True, help=described)(command)
        return command

    return decorate


def inputs_from(options: Mapping[str, Any]) -> dict[str, str]:
    """The inputs that the options and the environment give. An option that is given twice adds up, or is refused."""
    given: dict[str, str | None] = {}
    for option, value in options.items():
        name = input_name(option)
        if isinstance(value, tuple) and len(set(value)) > 1 and name not in REPEATABLE:
            raise BadInput(f"--{name} is given more than once, and takes one value. Keep one.")
        given[name] = "\n".join(dict.fromkeys(value)) if isinstance(value, tuple) else value
    given |= secrets_from_environment()
    return {name: value for name, value in given.items() if value and value.strip()}


def settings_from(options: Mapping[str, Any]) -> Settings:
    return Settings.from_inputs(with_config(inputs_from(options)).inputs)


def clients_for(settings: Settings) -> Clients:
    """The clients of a command that gives no verdict."""
    secrets = Secrets()
    for variable in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", *map(variable_for, SECRET_INPUTS)):
        secrets.add(os.environ.get(variable, "").strip())
    settings, outputs = with_outputs(settings)
    console = RedactingConsole(Terminal(), Redactor(secrets))
    return Clients(settings.region, outputs=outputs, console=console, secrets=secrets)
