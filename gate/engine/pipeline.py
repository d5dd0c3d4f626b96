"""One run, from settings to a report. The action and the command both start here."""

import tempfile
from pathlib import Path

from gate.archive import contents
from gate.archive.baseline import Baseline
from gate.archive.history import History, gate_key
from gate.clients.files import claim_folder, write_file
from gate.engine.context import Context
from gate.engine.measure import Measurement
from gate.engine.preparation import load_dataset, resolved
from gate.model.results import Report
from gate.report.redacted import redacted
from gate.suite.cases import Dataset
from gate.suite.model import Suite


def run_gate(context: Context) -> Report:
    """Raises BadInput, or Unmeasurable if the run could not even be set up."""
    settings = context.settings
    claim_folder(settings.output_dir)
    if settings.merge:
        return _merged(context)
    if settings.online:
        return _online(context)
    if settings.traffic:
        return _batch(context)
    if any(pattern.startswith("archive:") for pattern in settings.traces):
        return _rescored(context)
    return _measured(context)


def _measured(context: Context) -> Report:
    dataset, settings = load_dataset(context), context.settings
    context = resolved(context, dataset)
    measurement = Measurement(context, dataset)
    memory = History(context, gate_key(dataset.path, "stored" if settings.traces else None))
    suite = contents.suite_files(dataset, settings.prompts) if settings.archive else {}
    findings = redacted(measurement.take(), measurement.dataset.cases, context.secrets)
    if settings.shard:  # for the merge to archive
        write_file(settings.output_dir / contents.JUDGING, contents.judging_of(context, measurement.dataset).packed())
    return memory.conclude(findings, lambda: suite | contents.of_run(findings, context, measurement.dataset))


def _merged(context: Context) -> Report:
    from gate.engine.shards import merge, read_shards, refuse_other_standards

    findings = merge(read_shards(context.settings.merge), context.checkout.commit)
    refuse_other_standards(context.settings, findings)
    memory = History(context, gate_key(findings.run.dataset, findings.run.source))
    return memory.conclude(findings, lambda: contents.of_shards(findings, context))


def _rescored(context: Context) -> Report:
    from gate.engine.rescore import Rescore

    settings = context.settings
    with tempfile.TemporaryDirectory() as scratch:
        rescore = Rescore(context, Path(scratch))
        if settings.dataset or settings.prompts:
            dataset = load_dataset(context)
            suite = contents.suite_files(dataset, settings.prompts)
        else:
            dataset, suite = rescore.suite()
        context, to_score = rescore.restored(dataset)
        context = resolved(context, to_score)
        measurement = Measurement(context, to_score)
        memory = History(context, rescore.gate, is_own=False)
        findings = redacted(
            rescore.completed(measurement.take()), (*measurement.dataset.cases, *dataset.cases), context.secrets
        )
        return memory.conclude(findings, lambda: suite | rescore.files(findings, context, dataset))


def _batch(context: Context) -> Report:
    from gate.engine.traffic.batch import Batch

    dataset = load_dataset(context)
    context = resolved(context, dataset)
    batch = Batch(context, dataset)
    memory = History(context, gate_key(dataset.path, "batch"))
    findings = redacted(batch.take(), dataset.cases, context.secrets)
    return memory.conclude(findings, lambda: contents.suite_files(dataset, None))


def _online(context: Context) -> Report:
    from gate.engine.traffic.online import Online

    context = resolved(context, Dataset(Suite()))
    online = Online(context)
    memory = History(context, gate_key(online.configs[0], "online"))
    findings, stable = online.take()
    if stable:
        memory.baseline = Baseline(stable, str(stable.run.agent))
    return memory.conclude(redacted(findings, (), context.secrets), dict)
