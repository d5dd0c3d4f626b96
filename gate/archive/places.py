"""Where in an archive a run is kept: in a folder for its branch, and in that, one for its gate."""

import os
from pathlib import Path
from urllib.parse import quote

from gate.config.settings import Settings
from gate.model.layout import REPORT, TRACES, last_report
from gate.model.results import Checkout
from gate.model.values import fingerprint

LOCAL = "local"  # runs outside Actions
OTHER = "other"  # runs that are nobody's baseline


def gate_key(dataset: Path | str | None, source: str | None) -> str:
    """The name that keeps apart the gates that share an archive. Where a live run got its spans makes no difference."""
    kind = source if source in ("stored", "batch", "online") else "live"
    return f"{kind}-{fingerprint(dataset and os.path.relpath(dataset))}"


def kind_of(gate: str) -> str:
    return gate.partition("-")[0]


def gates_to_compare(gate: str, settings: Settings) -> tuple[str, ...]:
    """The gates whose runs can be the baseline. A live run's output is held to the live runs, as that run was."""
    kind, _, suite = gate.partition("-")
    scores_a_live_run = kind == "stored" and any(_is_in_an_output_folder(place, settings) for place in settings.traces)
    return (gate, f"live-{suite}") if scores_a_live_run else (gate,)


def _is_in_an_output_folder(pattern: str, settings: Settings) -> bool:
    path = Path(pattern)
    folder = next((part.parent for part in (path, path.parent) if part.name == TRACES), path)
    return folder.resolve() == settings.output_dir.resolve() or last_report(folder / REPORT).is_file()


def branch_folder(branch: str, *, is_local: bool = False) -> str:
    """The folder of a branch's runs. Local runs have their own, so that none becomes a pull request's baseline."""
    return f"{LOCAL if is_local else 'branches'}/{quote(branch, safe='')}"


def own_folder(checkout: Checkout) -> str | None:
    """The folder for a complete run of this checkout, or None if that can be nobody's baseline."""
    if checkout.branch:
        return branch_folder(checkout.branch, is_local=checkout.is_local)
    return LOCAL if checkout.is_local else None


def baseline_folders(checkout: Checkout, named_branch: str | None) -> list[tuple[str, ...]]:
    """Where to look for a baseline. The first group of folders that holds a run gives its newest."""
    branch = named_branch or checkout.base_branch or checkout.branch
    if not checkout.is_local:
        return [(branch_folder(branch),)] if branch else []
    of_branch: list[tuple[str, ...]] = [(branch_folder(branch), branch_folder(branch, is_local=True))] if branch else []
    return of_branch if named_branch else [*of_branch, (own_folder(checkout) or LOCAL, LOCAL)]
