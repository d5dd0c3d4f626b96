from pathlib import Path
from typing import Any

import click

from gate.cli.options import clients_for, input_options, settings_from

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("admit")
@click.argument("rubric", type=FILE, required=False)
@click.option("--verdicts", type=FILE, help="Decide from recorded answers, and ask no judge.")
@click.option("--managed", type=FILE, help="Test managed evaluators on these labelled sessions.")
@click.option("--decisions", type=FILE, help="A reviewer's decisions. With RUBRIC, they are added to its samples.")
@click.option("--report", type=FILE, help="The report.json that the decisions are about.")
@click.option("--accuracy", help="What the 95% lower bound must reach in each class.  [default: 0.8]")
@click.option("--detect", help="The smallest change to detect: the most that may flip.  [default: 0.1]")
@click.option("--repeats", "times", help="Times that a managed evaluator judges each sample.  [default: 3]")
@click.option("--save", type=FILE, help="Write the answers here, in the form that --verdicts reads.")
@input_options(["threshold", "token-budget", "cdk-outputs"])
def command(threshold: str | None, token_budget: str | None, cdk_outputs: str | None, **options: Any) -> None:
    """Test a judge on samples that should pass and samples that should fail.

    With RUBRIC, this writes the record that lets its assertions gate. Exit status: 0 admitted, 1 refused.
    """
    from gate.authoring.admit.admit import AdmitOptions, admit

    settings = settings_from({"threshold": threshold, "token_budget": token_budget, "cdk_outputs": cdk_outputs})
    with clients_for(settings) as clients:
        raise SystemExit(0 if admit(AdmitOptions(**options), settings, clients, click.echo) else 1)
