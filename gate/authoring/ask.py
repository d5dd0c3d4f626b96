"""Trying prompts on the agent without writing a scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gate.api import FrontEnd, run_gate
from gate.config.discovery import with_project_names
from gate.config.file import with_config
from gate.config.settings import Settings
from gate.engine.measurement import Parts
from gate.engine.plan import load_dataset
from gate.model.console import Console
from gate.model.errors import BadInput, suggest
from gate.model.results import Report
from gate.model.values import validating
from gate.suite.cases import Dataset, cases_of
from gate.suite.identities import ANONYMOUS, DEFAULT
from gate.suite.model import Scenario, Suite

# What the config file says of the suite's own runs, and not of how to reach the agent.
_FOR_THE_SUITE = ("only", "shard", "repeats", "baseline", "archive", "template", "model", "model-endpoint")


def ask(prompts: Sequence[str], identity: str | None, inputs: Mapping[str, str], console: Console) -> Report:
    """Hold one conversation. It passes if every prompt is answered."""
    configured = with_config(inputs)
    kept = {name: value for name, value in configured.inputs.items() if name not in _FOR_THE_SUITE}
    settings = Settings.from_inputs(kept)
    if settings.traces or settings.traffic or settings.online or settings.merge:
        raise BadInput("These inputs score sessions that have already happened, so there is no agent to ask.")
    dataset = load_dataset(with_project_names(settings)) if settings.dataset else Dataset(Suite())
    if identity not in (known := {None, DEFAULT, ANONYMOUS, *dataset.suite.identities}):
        raise BadInput(f"There is no identity {identity}. {suggest(str(identity), filter(None, known))}")
    with validating("PROMPT"):
        written = {"id": "ask", "turns": list(prompts), "max_seconds": settings.turn_timeout, "as": identity}
        scenario = Scenario.model_validate({key: value for key, value in written.items() if value})
    suite = dataset.suite.replace(checks=(), rubrics=(), side_effects=(), pass_rate=None)
    parts = Parts(dataset=replace(dataset, suite=suite, cases=tuple(cases_of(scenario, suite))))
    return run_gate(
        configured._replace(inputs=kept | {"evaluators": "none", "dataset": ""}), FrontEnd(console), parts
    ).report
