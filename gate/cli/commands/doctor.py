"""The `agentcore-eval doctor` command."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import click

from gate.cli.options import SECRETS_HELP, clients_for, input_options, inputs_from
from gate.clients.files import write_file
from gate.config.file import with_config
from gate.config.settings import INPUTS, Settings
from gate.doctor.diagnosis import DiagnosisState
from gate.model.errors import BadInput
from gate.report.text import one_line, without_commands

_COLOURS = {DiagnosisState.OK: "green", DiagnosisState.PROBLEM: "red", DiagnosisState.UNKNOWN: "yellow"}


@click.command("doctor", epilog=SECRETS_HELP)
@click.option("--role-arn", help="Check this role's permissions, by simulation, instead of your own.")
@click.option(
    "--policy", type=click.Path(dir_okay=False, path_type=Path), help="Write the run's least IAM policy here."
)
@input_options(name for name in INPUTS if name != "merge")
def command(role_arn: str | None, policy: Path | None, **options: Any) -> None:
    """Check what a run with these options needs, and estimate its cost, without sending a prompt."""
    from gate.doctor.checkup import Doctor
    from gate.doctor.permissions import least_policy

    if role_arn and not re.fullmatch(r"arn:aws[a-z-]*:iam::\d{12}:role/\S+", role_arn):
        raise BadInput("--role-arn should look like arn:aws:iam::123456789012:role/NAME.")
    configured = with_config(inputs_from(options))
    settings = Settings.from_inputs(configured.inputs)
    doctor, counts, last = Doctor(settings, clients_for, role_arn, configured), Counter[DiagnosisState](), None
    for heading, (state, subject, text) in doctor.findings():
        if heading != last:
            click.secho(last := heading, bold=True)
        line = without_commands(one_line(f"{subject}: {text}"))
        click.echo(f"  {click.style(f'{state:<15}', fg=_COLOURS.get(state))}  {line}")
        counts[state] += 1
    problems, unchecked = counts[DiagnosisState.PROBLEM], counts[DiagnosisState.UNKNOWN]
    click.echo(f"\nProblems: {problems}. Could not check: {unchecked}. No prompt was sent.")
    if policy:
        if not doctor.permissions:
            raise BadInput(f"{policy} was not written: the run needs no permission, or what it needs is not known.")
        write_file(policy, least_policy(doctor.permissions, made_anew=bool(settings.cdk_outputs)))
        click.echo(f"Wrote {policy}.")
    raise SystemExit(2 if counts[DiagnosisState.PROBLEM] else 0)
