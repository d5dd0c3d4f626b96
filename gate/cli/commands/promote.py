"""The `agentcore-eval promote` command."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from gate.cli.options import clients_for, input_options, settings_from
from gate.report.text import one_line

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("promote")
@click.argument("ids", metavar="[SCENARIO]...", nargs=-1)
@click.option("--report", type=FILE, default="eval-results/report.json", show_default=True, help="The run.")
@click.option("--decisions", type=FILE, help="A reviewer's decisions, exported from report.html.")
@click.option("--session", help="A production session's id, instead of a report.")
@click.option("--within", default="7d", show_default=True, help="How far back to look for a session.")
@click.option("--to", type=FILE, help="The suite that gets the scenarios.")
@click.option("--samples", type=FILE, help="The .jsonl file that gets the admission samples.")
@click.option("--by", help="Who labelled the samples.")
@click.option("--expected", help="The right answer to the last turn.")
@click.option("--assertion", multiple=True, help="What must be true of the conversation.")
@click.option("--redact", multiple=True, help="A name or other text to replace wherever it occurs.")
@input_options(["config", "dataset", "runtime-arn", "qualifier", "traces", "ignore-keys"])
def command(**options: Any) -> None:
    """Turn confirmed failures into scenarios, or into labelled samples for admitting a judge."""
    from gate.authoring.promote.promote import Promotion

    promotion = Promotion(**{field.name: options.pop(field.name) for field in fields(Promotion)})
    settings = settings_from(options)
    for sentence in promotion.carry_out(settings, clients_for(settings)):
        click.echo(one_line(sentence))
