"""The `agentcore-eval ask` command."""

import tempfile
from typing import Any

import click

from gate.cli.options import SECRETS_HELP, input_options, inputs_from

OPTIONS = (
    "config runtime-arn qualifier cdk-outputs agent-url agent-command protocol traces dataset ignore-keys "
    "token-endpoint client-id scope audience resource secret-id ready-timeout trace-timeout turn-timeout "
    "harness-prompt harness-model"
)


@click.command("ask", epilog=SECRETS_HELP)
@click.argument("prompts", metavar="PROMPT...", nargs=-1, required=True)
@click.option("--as", "identity", help="One of the suite's identities.")
@click.option("--full", is_flag=True, help="Show tool results in full, and everything else that the caller received.")
@input_options(OPTIONS.split())
def command(prompts: tuple[str, ...], identity: str | None, full: bool, **options: Any) -> None:
    """Try a prompt on the agent, and print its reply and tool calls. Several prompts make one conversation.

    No suite is needed. If there is one, its payload and stubs are used. The last run's reports stay as they are.
    """
    from gate.authoring.ask import ask
    from gate.model.results import Status
    from gate.report.conversation import trial_lines
    from gate.report.terminal import Terminal
    from gate.report.text import without_commands

    terminal = Terminal()
    with tempfile.TemporaryDirectory() as folder:
        report = ask(prompts, identity, inputs_from(options) | {"output-dir": folder}, terminal)
    terminal.end_progress()
    held = (trial for scenario in report.scenarios for trial in scenario.trials if trial.turns)
    trials = [t.replace(judgements=tuple(j for j in t.judgements if j.status is not Status.PASS)) for t in held]
    click.echo(
        without_commands("\n".join(line for trial in trials for line in trial_lines(trial, in_full=full)).strip())
    )
    terminal.show_problems(report)
    raise SystemExit(report.verdict.exit_status)
