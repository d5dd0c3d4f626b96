"""The local judge: the `model` input as the judge of a suite's `expected` and `assertions`, without AgentCore."""

import os
from collections.abc import Iterable
from pathlib import Path

from gate.config.settings import Settings
from gate.model.results import Run
from gate.suite.cases import Case

RECORD = "agentcore-eval.admission.json"  # beside the config file, or else in the working directory
FINGERPRINT = "local judge of "  # the start of a run's fingerprint for each claim that gates


def is_wanted(settings: Settings, project: Path, cases: Iterable[Case]) -> bool:
    """Whether a run has a local judge. A record without a model counts, so that a gate cannot vanish unnoticed."""
    if not (settings.model or (project / RECORD).exists()):
        return False
    conversations = (case for case in cases if case.converses)
    return any(case.scenario.assertions or any(step.expected for step in case.steps) for case in conversations)


def replaces_default_evaluators(settings: Settings, *, is_in_workflow: bool) -> bool:
    """Whether a run does without AgentCore's default evaluators, and so without an AWS account.

    A workflow keeps them, since it may have set `model` only for simulated users. That holds without a tap key too:
    its secret may be empty by mistake, and the run is then refused.
    """
    if is_in_workflow or os.getenv("GITHUB_ACTIONS"):  # the library and pytest are not told where they run
        return False
    return bool(settings.model and settings.agent_url and not settings.evaluators)


def lost_gates(before: Run, after: Run) -> str | None:
    """A sentence on the claims that the local judge gated in an archived run, and not when it was scored again."""
    names = [name for name in before.fingerprints if name.startswith(FINGERPRINT) and name not in after.fingerprints]
    if not names:
        return None
    claims = " and ".join(name.removeprefix(FINGERPRINT) for name in names)
    return f"A local judge gated the archived run on {claims}. Set model, and run where its {RECORD} is."
