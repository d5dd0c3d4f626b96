"""The `agentcore-eval rescore` command."""

from typing import Any

import click

from gate.cli.launch import launch
from gate.cli.options import input_options, inputs_from, settings_from
from gate.cli.verdict_command import VerdictCommand

OPTIONS = (
    "config archive dataset ignore-keys evaluators threshold only baseline gate-on token-budget cdk-outputs show-text "
    "model model-endpoint output-dir"
)


@click.command("rescore", cls=VerdictCommand)
@click.argument("run", default="latest")
@click.option("--fresh", is_flag=True, help="Ask every judge again, and report how much the judges vary.")
@input_options(OPTIONS.split())
def command(run: str, fresh: bool, **options: Any) -> None:
    """Score an archived run again, without the agent.

    RUN is an id, a branch or latest. The suite, evaluators and threshold are the run's own unless you give others.
    """
    if not settings_from(options).archive:
        raise click.UsageError("Say with --archive where the runs are kept.")
    launch(inputs_from(options) | {"traces": f"archive:{run}{':fresh' if fresh else ''}", "comment": "false"})
