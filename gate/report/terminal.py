"""The command's display, outside GitHub Actions."""

import shlex
import sys
from typing import TYPE_CHECKING

import click

from gate.model.results import Report, Verdict
from gate.report.digest import worth_reading
from gate.report.plain import plain_lines
from gate.report.text import one_line, printable

if TYPE_CHECKING:
    from rich.progress import Progress

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.INCONCLUSIVE: "yellow"}


def how_to_see_a_conversation(report: Report, output_dir: str | None) -> str:
    """A sentence with the command that prints the worst scenario, or else the first."""
    worst = worth_reading(report)
    scenario_id = (worst[0].scenario if worst else report.scenarios[0]).id
    options = ["--output-dir", output_dir] if output_dir else []
    if scenario_id.startswith("-"):
        options.append("--")
    return f"To see a conversation, run: {shlex.join(['agentcore-eval', 'show', *options, scenario_id])}"


class Terminal:
    """The console of the command."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    def info(self, message: str) -> None:
        click.echo(one_line(message), sys.stderr)

    def warn(self, message: str) -> None:
        click.secho(f"Warning: {one_line(message)}", sys.stderr, fg="yellow")

    def error(self, message: str) -> None:
        self.end_progress()
        click.secho(f"Error: {one_line(message, 4000)}", sys.stderr, fg="red")

    def progress(self, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        if not self._bar:
            from rich import console, progress

            columns = (
                progress.TextColumn("Scenarios"),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
            )
            self._bar = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
            self._bar.add_task("", total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done)

    def show(self, report: Report) -> None:
        self.end_progress()
        *lines, verdict = map(printable, plain_lines(report))
        click.echo("\n".join(lines))
        click.secho(verdict, fg=_COLOURS[report.verdict], bold=True)
        for reason in report.reasons:
            click.echo(f"  {one_line(reason)}")

    def show_problems(self, report: Report) -> None:
        """Print what ended the run, with the agent's own words."""
        for judgement in report.judgements:
            click.secho(printable(judgement.reason), sys.stderr, fg="red")

    def end_progress(self) -> None:
        if self._bar:
            self._bar.stop()
