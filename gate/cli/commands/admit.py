"""The `agentcore-eval admit` command."""

from pathlib import Path
from typing import Any

import click

from gate.cli.options import clients_for, input_options, inputs_from
from gate.config.file import with_config
from gate.config.settings import Settings
from gate.model.errors import BadInput

FILE = click.Path(dir_okay=False, path_type=Path)
INPUTS = ("model", "model-endpoint", "config", "threshold", "token-budget", "cdk-outputs")


@click.command("admit")
@click.argument("rubric", type=FILE, required=False)
@click.option("--verdicts", type=FILE, help="Decide from recorded answers, and ask no judge.")
@click.option("--managed", type=FILE, help="Test managed evaluators on these labelled sessions.")
@click.option("--decisions", type=FILE, help="A reviewer's decisions. With RUBRIC, they are added to its samples.")
@click.option("--report", type=FILE, help="The report.json that the decisions are about.")
@click.option("--accuracy", help="The accuracy needed on good and on bad samples, at 95% confidence.  [default: 0.8]")
@click.option("--detect", help="The largest share of samples whose repeats may disagree.  [default: 0.1]")
@click.option("--repeats", "times", help="Times that a managed evaluator judges each sample.  [default: 3]")
@click.option("--save", type=FILE, help="Write the answers here, in the form that --verdicts reads.")
@input_options(INPUTS)
def command(**options: Any) -> None:
    """Test a judge on samples that should pass and samples that should fail.

    Alone, this tests the model on built-in samples, and writes the record that lets it gate on expected and
    assertions. With RUBRIC, it does that for the rubric's judge and samples. Exit status: 0 admitted, 1 refused.
    """
    from gate.authoring.admit.admit import AdmitOptions, admit

    given = inputs_from({name: options.pop(name.replace("-", "_")) for name in INPUTS})
    chosen = AdmitOptions(**options)
    if not chosen.is_local_judge and given.keys() & {"model", "model-endpoint"}:
        raise BadInput("--model names the judge of expected and assertions. Give it without a rubric or other file.")
    configured = with_config(given)
    settings = Settings.from_inputs(configured.inputs)
    with clients_for(settings) as clients:
        raise SystemExit(0 if admit(chosen, settings, configured.folder, clients, click.echo) else 1)
