"""The `agentcore-eval withdraw` command."""

import os
from typing import Any

import click

from gate.cli.options import input_options, inputs_from
from gate.github.job import Job
from gate.model.errors import BadInput
from gate.model.results import Verdict


@click.command("withdraw", epilog="The token comes from GITHUB_TOKEN.")
@input_options(("comment-key", "pull-request"))
def command(**options: Any) -> None:
    """Take down this job's earlier result from the pull request.

    It is for a workflow's last step, with `if: failure() || cancelled()`. It gives no verdict, so it exits with 3.
    """
    if os.environ.get("GITHUB_ACTIONS") != "true":
        raise BadInput("withdraw edits the comments of a GitHub Actions job. Run it as a step of that job.")
    Job(os.environ, inputs_from(options)).withdraw()
    raise SystemExit(Verdict.INCONCLUSIVE.exit_status)
