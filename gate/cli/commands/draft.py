"""The `agentcore-eval draft` command."""

from pathlib import Path
from typing import Any

import click

from gate.cli.options import clients_for, input_options, settings_from
from gate.clients.files import write_file
from gate.model.errors import BadInput, listing
from gate.report.text import one_line


@click.command("draft")
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The new .yaml file.")
@click.option("--side-effect", multiple=True, help="A tool that changes something, though its name does not say so.")
@click.option("--redact", multiple=True, help="A name or other text to replace wherever it occurs.")
@input_options(["config", "traces", "output-dir"])
def command(to: Path, side_effect: tuple[str, ...], redact: tuple[str, ...], **options: Any) -> None:
    """Write a first suite from good recorded sessions.

    Without --traces, it reads the sessions of the last run.
    """
    from gate.authoring.audit.draft import draft
    from gate.authoring.audit.recordings import with_recorded_traces

    if to.suffix.lower() not in (".yaml", ".yml") or to.exists():
        raise BadInput(f"--to takes a .yaml file that does not exist yet, and {to} is not one. Choose another name.")
    settings = with_recorded_traces(settings_from(options)).replace(cdk_outputs=None, only=(), evaluators=())
    with clients_for(settings) as clients:
        drafted = draft(settings, to, clients, side_effect, redact)
    write_file(to, drafted.content)
    lines = [f"Scenarios written to {to}: {drafted.scenarios}."]
    if drafted.side_effects:
        lines.append(f"These tools are taken to change something: {listing(drafted.side_effects, 40)}.")
        lines.append("A run of this suite really calls them, unless you give them stubs.")
    lines += [f"Left out {item.scenario}: {item.reason}" for item in drafted.left_out]
    lines.append("Patterns miss some personal details, such as most names, so read the file before you commit it.")
    for line in lines:
        click.echo(one_line(line))
