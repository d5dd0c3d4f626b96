"""The kind of command that gives a verdict."""

import os
from contextlib import suppress

import click

from gate.api import set_aside_reports
from gate.cli.launch import job_for
from gate.cli.options import inputs_from
from gate.model.errors import BadInput
from gate.report.markdown import Markdown
from gate.report.terminal import Terminal


class VerdictCommand(click.Command):
    """A command for which a mistake in the options takes down the last verdict, as any other bad input does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        try:
            rest = super().parse_args(ctx, list(args))
            inputs_from(_input_options(ctx))
        except (click.UsageError, BadInput) as error:
            message = error.format_message() if isinstance(error, click.UsageError) else str(error)
            self._take_down_last_verdict(args, message)
            raise
        return rest

    def _take_down_last_verdict(self, args: list[str], message: str) -> None:
        lenient = self.make_context(self.name, args, resilient_parsing=True, ignore_unknown_options=True)
        inputs = inputs_from({name: values[-1:] for name, values in _input_options(lenient).items()})
        with suppress(BadInput):
            set_aside_reports(inputs, Terminal())
        if "comment" in lenient.params and (job := job_for(inputs, os.environ)):
            job.post(Markdown(run_url=job.event.run_url).refusal(message, job.checkout.commit))


def _input_options(context: click.Context) -> dict[str, tuple[str, ...]]:
    """The options that stand for inputs, each with all the values that it was given."""
    return {name: values for name, values in context.params.items() if isinstance(values, tuple)}
