"""What the inputs lead to: the exam, and the settings that were left for the gate to find."""

from gate.archive import contents
from gate.engine.context import Context
from gate.model.errors import BadInput
from gate.suite.cases import Dataset
from gate.suite.load import load_suite, typed_prompts
from gate.suite.model import Suite


def load_dataset(context: Context) -> Dataset:
    settings, dataset = context.settings, Dataset(Suite())
    if settings.dataset:
        dataset = load_suite(settings.dataset)
    elif settings.prompts:
        dataset = typed_prompts(settings.prompts)
    if not dataset.cases and not settings.traces and not settings.traffic:
        given = f"{settings.dataset} holds no scenario" if settings.dataset else "There is nothing to ask"
        raise BadInput(f"{given}. Give dataset, a suite file with at least one prompt; or prompts, one a line.")
    return contents.with_rubrics(dataset)


def resolved(context: Context, dataset: Dataset) -> Context:
    """With the unset inputs filled in from CDK's outputs, the project's files and Secrets Manager."""
    from gate.config import discovery

    settings = context.settings
    if settings.cdk_outputs:
        context.outputs.update(discovery.read_outputs(settings.cdk_outputs))
        settings = discovery.with_outputs(settings, context.outputs)
    if settings.traffic and not settings.runtime_arn:
        settings = settings.replace(runtime_arn=discovery.find_agent())
    if settings.traces or settings.traffic or not any(case.converses or case.direct for case in dataset.cases):
        return context.with_settings(settings)
    if not settings.runtime_arn and not settings.agent_url and any(case.converses for case in dataset.cases):
        settings = settings.replace(runtime_arn=discovery.find_agent())
    from gate.targets.callers import with_secret

    return context.with_settings(with_secret(context.with_settings(settings)))
