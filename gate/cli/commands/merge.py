"""The `agentcore-eval merge` command."""

from typing import Any

import click

from gate.cli.launch import launch
from gate.cli.options import OF_THE_VERDICT, input_options, inputs_from
from gate.cli.verdict_command import VerdictCommand


@click.command("merge", cls=VerdictCommand)
@click.argument("merge", metavar="REPORTS...", nargs=-1, required=True)
@input_options(OF_THE_VERDICT)
def command(**options: Any) -> None:
    """Join the shards' reports (files, folders or globs) into one verdict."""
    launch(inputs_from(options))
