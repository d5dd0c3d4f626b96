"""The command's entry point. A subcommand's module is imported only when it is used, to keep start-up short."""

import importlib
import pkgutil
from typing import Any

import click

from gate.cli import commands
from gate.model.errors import BadInput, GateError
from gate.report.text import one_line


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GateError as error:
            click.secho(f"Error: {one_line(str(error), 4000)}", err=True, fg="red")
            ctx.exit(2 if isinstance(error, BadInput) else 3)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="agentcore-eval-action")
def main() -> None:
    """Gate changes to an Amazon Bedrock AgentCore agent.

    Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive.
    """
