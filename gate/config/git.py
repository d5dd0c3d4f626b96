"""What git says about the code under test, for a run outside GitHub Actions."""

import hashlib
import subprocess

from gate.config.settings import Settings
from gate.model.results import Checkout

PATIENCE = 10  # seconds for one git command
_USUAL_BASES = ("main", "master")


def checkout_for(settings: Settings) -> Checkout:
    """The local checkout, if the run is to be compared with or joined to another. No other run pays for git."""
    needs_it = settings.archive or settings.baseline or settings.shard or settings.merge
    return local_checkout() if needs_it else Checkout()


def local_checkout() -> Checkout:
    """The commit and branches of the current folder. It is empty if there is no git, repository or commit.

    With uncommitted changes to tracked files, the code is neither that commit's nor that branch's.
    """
    commit = _git("rev-parse", "--verify", "--quiet", "HEAD")
    changes = _git("diff", "--no-ext-diff", "--no-textconv", "--full-index", "HEAD", "--") if commit else None
    if changes is None:
        return Checkout()
    if changes:
        digest = hashlib.sha256(f"{commit}{changes}".encode()).hexdigest()[:12]
        return Checkout(base_branch=_base_branch(), run_id=f"uncommitted-{digest}", from_git=True)
    branch = (_git("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")
    return Checkout(commit=commit, branch=branch or None, base_branch=_base_branch(), from_git=True)


def _base_branch() -> str | None:
    if default := _git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
        return default.removeprefix("refs/remotes/origin/")
    return next((name for name in _USUAL_BASES if _git("rev-parse", "--verify", "--quiet", f"refs/heads/{name}")), None)


def _git(*arguments: str) -> str | None:
    """The output of a git command, or None if it failed."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
