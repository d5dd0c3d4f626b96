"""The `agentcore-eval tap` command."""

from importlib.resources import files
from pathlib import Path

import click

from gate.clients.files import write_file

USAGE = """\
Add these two lines to the agent:

    from agentcore_eval_tap import Tap
    app.add_middleware(Tap)

Then set AGENTCORE_EVAL_TAP_KEY in its deployment to a long random value, and give the gate the same as tap-key.
For a suite with stubs, also mark the tools, as the top of the file shows."""


@click.command("tap")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write agentcore_eval_tap.py into the agent's folder."""
    path = write_file(folder / "agentcore_eval_tap.py", files("gate.deploy").joinpath("tap.py").read_bytes())
    click.echo(f"Wrote {path}. {USAGE}")
