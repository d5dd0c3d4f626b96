"""The `agentcore-eval show` command."""

from pathlib import Path
from typing import Any

import click

from gate.cli.options import input_options, settings_from
from gate.model.errors import BadInput, suggest
from gate.model.layout import REPORT, last_report
from gate.model.results import Report, ScenarioResult, read_report
from gate.report.conversation import scenario_lines
from gate.report.text import one_line, without_commands
from gate.report.wording import scenario_state


@click.command("show")
@click.argument("scenario", required=False)
@click.option("--full", is_flag=True, help="Show tool results in full, and everything else that the caller received.")
@input_options(["config", "output-dir"])
def command(scenario: str | None, full: bool, **options: Any) -> None:
    """Print a scenario's conversation, tool calls and findings from the last run.

    SCENARIO is an id, or part of an id or a prompt. Without it, the scenarios are listed.
    """
    report = _last_run(settings_from(options).output_dir)
    if scenario is None:
        lines = list(map(_summary, report.scenarios))
    else:
        lines = [line for found in _named(scenario, report) for line in (*scenario_lines(found, in_full=full), "")]
    click.echo(without_commands("\n".join(lines).rstrip()))


def _last_run(folder: Path) -> Report:
    path = last_report(folder / REPORT)
    if not path.exists():
        raise BadInput(f"There is no report in {folder}. Run `agentcore-eval run` first, or give --output-dir.")
    report = read_report(path)
    if path != folder / REPORT:
        click.secho("The last run wrote no report, so this is from the one before it.", err=True, fg="yellow")
    return report


def _first_prompt(scenario: ScenarioResult) -> str:
    return next((turn.prompt for trial in scenario.trials for turn in trial.turns), "")


def _summary(scenario: ScenarioResult) -> str:
    return f"{scenario_state(scenario):<12} {one_line(scenario.id)}  {one_line(_first_prompt(scenario), 70)}"


def _named(name: str, report: Report) -> list[ScenarioResult]:
    """The scenario with this id, once for each identity; or else the one whose id or prompt holds the text."""
    if exact := [s for s in report.scenarios if name in (s.id, s.id.rpartition("@")[0])]:
        return exact
    similar = [s for s in report.scenarios if name.casefold() in f"{s.id}\n{_first_prompt(s)}".casefold()]
    if len(similar) != 1:
        choices = [scenario.id for scenario in similar or report.scenarios]
        raise BadInput(f"{name!r} names {len(similar) or 'none'} of the last run's scenarios. {suggest(name, choices)}")
    return similar
