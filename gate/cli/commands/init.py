"""The `agentcore-eval init` command."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from gate.cli.options import input_options, settings_from
from gate.clients.files import write_file

RESULTS = b"eval-results"
_INPUTS = (
    "runtime-arn",
    "qualifier",
    "cdk-outputs",
    "mcp-runtime-arn",
    "agent-command",
    "agent-url",
    "protocol",
    "harness-prompt",
    "harness-model",
    "traces",
    "dataset",
    "evaluators",
    "threshold",
    "token-endpoint",
    "client-id",
    "scope",
    "secret-id",
    "archive",
)


@click.command("init")
@input_options(_INPUTS)
@click.option("--name", help="A name for this gate, if the folder already has one for another agent.")
@click.option("--deploy", metavar="COMMAND", help="Deploy each pull request with this command, then gate it.")
@click.option("--in-job", is_flag=True, help="Build the agent from ./Dockerfile, and gate it on the runner.")
@click.option("--model", help="With --in-job or --agent-command, the Bedrock model that the agent calls.")
@click.option("--tap", is_flag=True, help="Fetch spans from the agent itself, without the wait for CloudWatch.")
@click.option("--account", help="The AWS account, if there is no runtime to name it.")
@click.option("--region", envvar=["AWS_REGION", "AWS_DEFAULT_REGION"], help="The AWS region, likewise.")
@click.option("--repository", metavar="OWNER/NAME", help="Your repository.  [default: git's origin]")
@click.option("--action", metavar="OWNER/NAME@REF", help="This action.  [default: where it was installed from]")
def command(**options: Any) -> None:
    """Write a config file, a starter suite, a workflow and its IAM policy.

    Nothing is overwritten, and AWS is not called.
    """
    from gate.authoring.init.scaffold import Scaffold
    from gate.authoring.init.setup import Choices

    choices = Choices(**{field.name: options.pop(field.name) for field in fields(Choices)})
    scaffold = Scaffold(settings_from(options | {"config": "none"}), choices)
    files, steps = scaffold.files(), scaffold.steps()
    for path, content in files.items():
        if not os.path.lexists(path):
            click.echo(f"Wrote {write_file(path, content)}")
        elif path.is_file() and path.read_bytes() == content.encode():
            click.echo(f"Kept  {path}")
        else:
            click.secho(
                f"Kept  {path}, which differs from what init would write. Move it away to get that, "
                "or give --name to set up another agent.",
                fg="yellow",
            )
    _ignore_results(scaffold.layout.gitignore)
    click.echo(f"\n{steps}", nl=False)


def _ignore_results(gitignore: Path) -> None:
    """Add the reports' folder to .gitignore, since they hold conversations."""
    try:
        content = gitignore.read_bytes() if gitignore.exists() else b""
        if RESULTS in (line.strip().rstrip(b"/") for line in content.splitlines()):
            return
        newline = b"\r\n" if b"\r\n" in content else b"\n"
        unfinished_line = content and not content.endswith(b"\n")
        with gitignore.open("ab") as file:
            file.write((newline if unfinished_line else b"") + RESULTS + b"/" + newline)
    except OSError as error:
        click.secho(f"{gitignore} cannot be changed ({error.strerror}). Add eval-results/ to it.", fg="yellow")
    else:
        click.echo(f"Added eval-results/ to {gitignore}")
