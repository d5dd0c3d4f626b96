"""The `agentcore-eval audit` command."""

from typing import Any

import click

from gate.cli.options import clients_for, input_options, settings_from
from gate.model.errors import BadInput


@click.command("audit")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
@click.option("--all", "in_full", is_flag=True, help="List every scenario, and not only the first few.")
@click.option("--redact", multiple=True, help="A name or other text that no suggested check may hold.")
@input_options(["config", "dataset", "traces", "only", "evaluators", "ignore-keys", "output-dir"])
def command(as_json: bool, in_full: bool, redact: tuple[str, ...], **options: Any) -> None:
    """Find the faults that a suite's checks would miss.

    It breaks recorded sessions one way at a time, and runs the checks on each. It needs no agent, model or account.
    Without --traces, it reads the sessions of the last run.
    """
    from gate.authoring.audit.audit import audit
    from gate.authoring.audit.recordings import with_recorded_traces
    from gate.authoring.audit.summary import summary
    from gate.engine.plan import load_dataset

    settings = settings_from(options)
    if not (settings.dataset or settings.prompts):
        raise BadInput("Name the suite with --dataset, or in agentcore-eval.yaml. `agentcore-eval draft` writes one.")
    # The deployment is of no interest, and its outputs file may not be there.
    settings = with_recorded_traces(settings).replace(cdk_outputs=None)
    dataset = load_dataset(settings)
    if not (dataset.paths or dataset.cases):
        raise BadInput("A managed dataset is kept in AWS, and an audit makes no request. Give a file with --dataset.")
    with clients_for(settings) as clients:
        found = audit(settings, dataset, clients, redact)
    click.echo(found.model_dump_json(indent=1) if as_json else summary(found, in_full=in_full))
