"""The `agentcore-eval lint` command."""

from pathlib import Path

import click

from gate.report.text import one_line


@click.command("lint")
@click.argument("rubrics", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path))
def command(rubrics: tuple[Path, ...]) -> None:
    """Flag assertions that are compound, or that no quote could decide.

    Needs no account. Exit status: 0 if nothing is flagged, 1 otherwise.
    """
    from gate.judges.admission.record import admission_problems
    from gate.judges.admission.samples import read_samples
    from gate.judges.evidence.lint import faults_of, unlike_pairs
    from gate.judges.evidence.rubric import load_rubric

    flagged = False
    for file in map(load_rubric, rubrics):
        faults = [(assertion.id, fault) for assertion in file.rubric.assertions for fault in faults_of(assertion)]
        faults += unlike_pairs(read_samples(file.samples))
        flagged |= bool(faults)
        for line in [f"{name}: {fault}" for name, fault in faults] or ["nothing to flag."]:
            click.echo(one_line(f"{file.path}: {line}"))
        for name, cause in admission_problems(file).items():
            click.echo(one_line(f"Note: {name} would make a run inconclusive. {cause}"), err=True)
    raise SystemExit(int(flagged))
