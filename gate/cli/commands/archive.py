"""The `agentcore-eval archive` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gate.clients.files import write_file
from gate.config.file import with_config
from gate.model.errors import BadInput
from gate.report.text import one_line

if TYPE_CHECKING:
    from gate.archive.runs import Archive


def _configured_archive(context: click.Context, option: click.Parameter, given: str | None) -> str:
    if not (address := given or with_config({}).inputs.get("archive")):
        raise click.MissingParameter(ctx=context, param=option)
    return address


where = click.option(
    "--archive",
    "address",
    callback=_configured_archive,
    help="The folder or s3:// address. If unset: the config file's.",
)


def _open(address: str) -> "Archive":
    from gate.archive.runs import Archive
    from gate.archive.stores import store_at
    from gate.clients.aws import Aws
    from gate.clients.pacing import Cancellation

    return Archive(store_at(address, Aws(None, Cancellation())))


@click.group("archive")
def command() -> None:
    """List, verify and fetch archived runs."""


@command.command("list")
@where
@click.option("--last", default=20, type=click.IntRange(1), show_default=True, help="How many runs to show.")
def list_runs(address: str, last: int) -> None:
    """Show the newest runs, oldest first."""
    from urllib.parse import unquote

    from gate.verdict.scores import shown

    archive = _open(address)
    entries = archive.entries()[-last:]
    if not entries:
        click.echo(f"{address} holds no run.", err=True)
    for entry, manifest in zip(entries, archive.manifests(entries), strict=True):
        line = unquote(entry.place.rpartition("/")[0].removeprefix("branches/"))
        scores = [f"{name.removeprefix('Builtin.')}={shown(score, 0)}" for name, score in manifest.scores.items()]
        click.echo("  ".join(map(one_line, [entry.id, line, (manifest.commit or "-")[:7], manifest.verdict, *scores])))


@command.command()
@click.argument("run", required=False)
@where
def verify(run: str | None, address: str) -> None:
    """Check every file of RUN, or of all runs, against its hash. Exit status 1 if anything was changed."""
    archive = _open(address)
    if not (entries := [archive.find(run)] if run else archive.entries()):
        raise BadInput(f"archive: {address} holds no run. Check its address.")
    faults = list(archive.faults(entries))
    click.echo("\n".join([*map(one_line, faults), f"Runs checked: {len(entries)}. Faults: {len(faults)}."]))
    raise SystemExit(1 if faults else 0)


@command.command()
@click.argument("run")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@where
def get(run: str, folder: Path, address: str) -> None:
    """Copy the files of RUN (an id, a branch or latest) into a new FOLDER."""
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty. Name a new folder.")
    archive = _open(address)
    manifest = archive.manifest(entry := archive.find(run))
    for name, content in {name: archive.file(manifest, name) for name in manifest.files}.items():
        write_file(folder / name, content)
    click.echo(f"The run {entry.id} is in {folder}.")
