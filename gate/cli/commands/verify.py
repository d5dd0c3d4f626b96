"""The `agentcore-eval verify` command."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("verify")
@click.argument("subject", type=FILE)
@click.argument("verdicts", type=FILE)
@click.option("--rubric", type=FILE, help="Also check that each quote comes from its assertion's evidence.")
def command(subject: Path, verdicts: Path, rubric: Path | None) -> None:
    """Check a judge's quotes against the subject, offline.

    Prints the verdicts with their final status. Exit status: 0 if every verdict is valid, 1 if not.
    """
    from gate.judges.evidence.recheck import recheck_files

    printed, are_valid = recheck_files(subject, verdicts, rubric)
    click.echo(printed.encode())
    raise SystemExit(0 if are_valid else 1)
