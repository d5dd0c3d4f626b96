"""What is archived beside a report, so that the run can be scored again."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import orjson

from gate.config.settings import Settings
from gate.model import layout
from gate.model.errors import BadInput
from gate.model.redaction import Redactor
from gate.model.results import Findings, Kind, Trial
from gate.model.values import Json, Value, validating
from gate.suite.cases import Dataset
from gate.suite.load import load_suites

TRACES = "traces.jsonl.gz"  # a line for each session: {id: documents}
ARTIFACTS = "artifacts.json"
JUDGING = layout.JUDGING
SUITE = "suite/"
_OTHER_SUITE_FILES = "suite-files/"  # those after the first, by position, since they may lie in any folder
_FIRST_KEY = re.compile(rb'\{("(?:[^"\\]|\\.)*")')


class Judging(Value):
    """How a run was judged, and what the judges answered."""

    format: Literal[1] = 1
    evaluators: tuple[str, ...] = ()
    threshold: float
    ignore_keys: tuple[str, ...] = ()
    answers: dict[str, Json] = {}

    def packed(self) -> bytes:
        return gzip.compress(self.model_dump_json().encode(), 3, mtime=0)

    @classmethod
    def unpacked(cls, content: bytes, name: str) -> "Judging":
        try:
            with validating(f"{name} is damaged, or from a later release"):
                return cls.model_validate_json(gzip.decompress(content))
        except (OSError, EOFError, zlib.error):
            raise BadInput(f"{name} is damaged. Give it as the gate wrote it.") from None


def judging_of(settings: Settings, given: Mapping[str, Json], redactor: Redactor) -> Judging:
    """How a run was judged. An answer with a secret or forbidden value is left out, since it cannot be edited."""
    answers = {key: answer for key, answer in dict(given).items() if redactor.data(answer) == answer}
    return Judging(
        evaluators=settings.evaluators, threshold=settings.threshold, ignore_keys=settings.ignore_keys, answers=answers
    )


def of_shards(findings: Findings, folders: Sequence[Path], settings: Settings) -> dict[str, bytes]:
    """A merged run's files: what the shards left beside their reports, and the suite if this job has it."""
    paths = [folder / JUDGING for folder in folders if (folder / JUDGING).is_file()]
    parts = [Judging.unpacked(path.read_bytes(), str(path)) for path in paths]
    answers = {key: answer for part in parts for key, answer in part.answers.items()}
    run = findings.run
    named = run.evaluators or tuple(c.id for c in findings.criteria if c.kind is not Kind.CODE) or ("none",)
    threshold = settings.threshold if run.threshold is None else run.threshold
    judging = parts[0] if parts else Judging(evaluators=named, threshold=threshold)
    judging = judging.replace(ignore_keys=(*judging.ignore_keys, *settings.ignore_keys))
    files = files_of(findings, judging.replace(answers=answers), packed(saved_traces(findings, folders)))
    with suppress(BadInput):
        dataset = with_rubrics(load_suites(run.suite_files or [Path()], judging.ignore_keys))
        if {(s.id, s.fingerprint) for s in findings.scenarios} >= {(c.id, c.fingerprint) for c in dataset.cases}:
            return suite_files(dataset, None) | files
    return files


def files_of(findings: Findings, judging: Judging, traces: bytes) -> dict[str, bytes]:
    """What every scored run archives, besides its report and suite."""
    return {JUDGING: judging.packed(), TRACES: traces, ARTIFACTS: _packed_artifacts(findings)}


def _trials_of(findings: Findings) -> Iterator[tuple[str, Trial]]:
    return ((scenario.id, trial) for scenario in findings.scenarios for trial in scenario.trials)


def saved_traces(findings: Findings, folders: Iterable[Path]) -> Iterator[bytes]:
    """The traces that a live run or its shards saved. A session whose trace was incomplete is not among them."""
    files = {path.stem: path for folder in folders for path in (folder / layout.TRACES).glob("*.json")}
    sessions = (session for _, trial in _trials_of(findings) for session in trial.session_ids)
    return (files[session].read_bytes() for session in sessions if session in files)


def sessions_in(traces: bytes) -> Iterator[tuple[str, bytes]]:
    """Each session of an archived traces file: its id, and its line of JSON."""
    with gzip.open(io.BytesIO(traces)) as lines:
        for line in lines:
            if key := _FIRST_KEY.match(line):
                yield orjson.loads(key[1]), line.strip()


def describe_missing_traces(findings: Findings, traces: bytes | None) -> str | None:
    """A sentence on the sessions that were scored from a trace which the archived traces lack, if there are any."""
    scored = {session for _, trial in _trials_of(findings) if _was_traced(trial) for session in trial.session_ids}
    if not scored or findings.run.is_traffic:  # whose spans stay in CloudWatch
        return None
    missing = scored - {session for session, _ in sessions_in(traces or b"")}
    if not missing:
        return None
    return (
        f"the traces of {len(missing)} of its {len(scored)} sessions are missing, so it cannot be scored again in full."
    )


def _was_traced(trial: Trial) -> bool:
    # The first release's reports do not say, but no judge scores without a trace.
    was_judged = any(j.kind is Kind.QUALITY and j.score is not None for j in trial.judgements)
    return (trial.traced or was_judged) and not any(turn.rejected for turn in trial.turns)


def packed(sessions: Iterable[bytes]) -> bytes:
    """The content of an archived traces file."""
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=2, mtime=0) as file:
        for session in sessions:
            file.write(session + b"\n")
    return packed.getvalue()


def artifacts_of(trial: Trial) -> dict[str, Json]:
    return dict(trial.subject.get("artifacts") or {}) if isinstance(trial.subject, dict) else {}


def _packed_artifacts(findings: Findings) -> bytes:
    """The artifacts that were judged, as {scenario: {repeat: {name: JSON}}}."""
    artifacts: dict[str, dict[str, Json]] = {}
    for scenario, trial in _trials_of(findings):
        if judged := artifacts_of(trial):
            artifacts.setdefault(scenario, {})[str(trial.repeat)] = judged
    return orjson.dumps(artifacts)


def with_rubrics(dataset: Dataset) -> Dataset:
    """The dataset with its rubrics' checks, which are part of each scenario's fingerprint and of what is redacted."""
    if not dataset.suite.rubrics and not any(case.rubrics for case in dataset.cases):
        return dataset
    from gate.judges.evidence.rubric import with_rubric_checks

    return with_rubric_checks(dataset)


def suite_files(dataset: Dataset, prompts: str | None) -> dict[str, bytes]:
    """The suite's files as they were typed, with the rubrics and Python checks that lie in the first one's folder."""
    if not dataset.path:
        typed = [line.strip() for line in (prompts or "").split("\n") if line.strip()]
        return {f"{SUITE}prompts.json": orjson.dumps(typed)} if typed else {}
    named = {name for case in dataset.cases for name in case.rubrics}
    named |= {check.file for case in dataset.cases for check in case.every_check if check.file}
    folder = dataset.folder.resolve()
    paths = sorted({(folder / name).resolve() for name in named})
    beside = {path.relative_to(folder).as_posix(): path for path in paths if path.is_relative_to(folder)}
    files = {SUITE + name: path for name, path in ({dataset.path.name: dataset.path} | beside).items()}
    files |= other_suite_files(dataset.paths[1:])
    return {name: path.read_bytes() for name, path in files.items() if path.is_file()}


def other_suite_files(paths: Iterable[Path]) -> dict[str, Path]:
    """A suite's files after the first, by the names under which they are archived."""
    return {f"{_OTHER_SUITE_FILES}{number}/{path.name}": path for number, path in enumerate(paths, 2)}
