"""The `agentcore-eval run` command."""

from typing import Any

import click

from gate.cli.launch import launch
from gate.cli.options import SECRETS_HELP, input_options, inputs_from
from gate.cli.verdict_command import VerdictCommand
from gate.config.settings import INPUTS


@click.command("run", cls=VerdictCommand, epilog=SECRETS_HELP)
@input_options(name for name in INPUTS if name != "merge")
def command(**options: Any) -> None:
    """Invoke the agent, or read stored traces, and give a verdict."""
    launch(inputs_from(options))
