"""The `agentcore-eval lambda` command."""

import json
from pathlib import Path

import click

from gate.cli.options import clients_for, settings_from
from gate.clients.files import write_file
from gate.model.errors import BadInput
from gate.model.values import validating

FILE = click.Path(dir_okay=False, path_type=Path)


@click.group("lambda")
def command() -> None:
    """Run a rubric's code checks as an AgentCore evaluator."""


@command.command("package")
@click.argument("rubric", type=FILE)
@click.option("--output", type=FILE, default="evaluator.zip", show_default=True)
@click.option("--artifact", multiple=True, help="A name for the reply's JSON, if only a python check reads it.")
@click.option("--python", help="Lambda's Python, such as 3.13.  [default: this one, which starts fastest]")
@click.option("--architecture", type=click.Choice(["x86_64", "arm64"]), default="x86_64", show_default=True)
def package(rubric: Path, output: Path, artifact: tuple[str, ...], python: str | None, architecture: str) -> None:
    """Write the function's zip file. The rubric's sources are read now, and go into it."""
    from gate.deploy.libraries import THIS_PYTHON, Platform
    from gate.deploy.package import bundle_of, packaged
    from gate.judges.evidence.rubric import load_rubric

    if output.suffix != ".zip":
        raise BadInput(f"--output {output} should end in .zip.")
    with validating("Option"):
        target = Platform.model_validate({"python": python or THIS_PYTHON, "architecture": architecture})
    content = packaged(bundle_of(load_rubric(rubric), artifact, clients_for(settings_from({}))), target)
    write_file(output, content)
    click.echo(f"Wrote {output}: {len(content) / 1e6:.1f} MB, for Python {target.python} on {architecture}.")


@command.command("register")
@click.argument("package", type=FILE)
@click.option("--name", required=True, help="Letters, digits and underscores.")
@click.option("--role", help="The ARN of the function's execution role. Needed the first time.")
@click.option("--level", type=click.Choice(["SESSION", "TRACE"]), default="SESSION", show_default=True)
def register(package: Path, name: str, role: str | None, level: str) -> None:
    """Publish a package as a version, and print the line for the evaluators input."""
    from gate.deploy.register import Registration

    clients = clients_for(settings_from({}))
    registration = Registration(clients.aws, name)
    version = registration.publish(package, role)
    clients.console.info(f"Published {version['FunctionArn']}.")
    click.echo(f"{registration.evaluator_for(version, level)}>=1")


@command.command("replay")
@click.argument("package", type=FILE)
@click.argument("event", type=FILE)
def replay(package: Path, event: Path) -> None:
    """Give a saved event to a package, here, and print its answer.

    Exit status: 0 for PASS, 1 for FAIL, 3 for an error.
    """
    from gate.deploy.package import replay
    from gate.parsing.formats import read_text

    answer = json.loads(replay(package, read_text(event)))
    click.echo(json.dumps(answer, ensure_ascii=False, indent=2).encode())
    raise SystemExit({"PASS": 0, "FAIL": 1}.get(answer.get("label"), 3))
