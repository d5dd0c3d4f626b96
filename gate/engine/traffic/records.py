"""The result records that batch and online evaluation write to CloudWatch Logs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from gate.judges.evaluator import Evaluator, Level
from gate.model.results import Judgement
from gate.model.values import Document, Json, decoded, section

RECORD_NAME = "gen_ai.evaluation.result"
_DIMENSION = re.compile(r"dimension([._]?name)?$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ResultRecord:
    """One evaluator's result for one target, as the service logged it."""

    session: str
    evaluator: str | None  # None if the whole session failed
    target: str | None
    is_a_turn: bool
    result: Document  # with the fields of one of Evaluate's results
    config: str | None  # the online evaluation that wrote it
    written: float  # seconds since 1970

    @property
    def failed(self) -> bool:
        return "errorCode" in self.result

    @classmethod
    def read(cls, event: Document) -> Self | None:
        """The record in a log event, or None if the event is something else."""
        record = decoded(event.get("message"))
        attributes = section(record, "attributes")
        if not attributes.get("session.id") or RECORD_NAME not in (record.get("name"), attributes.get("event.name")):
            return None
        result = {
            "value": _number(attributes.get("gen_ai.evaluation.score.value")),
            "label": _text(attributes.get("gen_ai.evaluation.score.label")),
            "explanation": _text(attributes.get("gen_ai.evaluation.explanation")),
            "evaluationDimensionName": next((_text(v) for k, v in attributes.items() if _DIMENSION.search(k)), None),
        }
        if any(attributes.get(key) for key in ("error", "error.type", "error.message")):
            code = _text(attributes.get("error.type")) or ""
            # Only a code is safe to show anywhere.
            result["errorCode"] = code if re.fullmatch(r"[\w.]{1,80}", code) else "with an error"
            result["errorMessage"] = _text(attributes.get("error.message")) or ""
        # A custom evaluator goes by its name here, and only its ARN holds the id.
        by_arn = str(attributes.get("aws.bedrock_agentcore.evaluator.arn") or "").rpartition("/")[2]
        return cls(
            session=str(attributes["session.id"]),
            evaluator=by_arn or _text(attributes.get("gen_ai.evaluation.name")),
            target=_text(record.get("spanId") or attributes.get("gen_ai.response.id") or record.get("traceId")),
            is_a_turn=str(attributes.get("aws.bedrock_agentcore.evaluation_level")).upper() == Level.TRACE,
            result=result,
            config=_text(record.get("onlineEvaluationConfigId")),
            written=event.get("timestamp", 0) / 1000,
        )


def result_groups(name: str, config: Document) -> list[str]:
    """The log groups that an online evaluation writes to."""
    output = config.get("outputConfig", {}).get("cloudWatchConfig", {})
    if output.get("resultDestination") == "SOURCE_LOG_GROUP":
        return list(source_of(config).get("logGroupNames", ()))
    return [output.get("logGroupName") or f"/aws/bedrock-agentcore/evaluations/results/{name}"]


def source_of(config: Document) -> Document:
    return dict(config.get("dataSourceConfig", {}).get("cloudWatchLogs", {}))


def _text(value: Json) -> str | None:
    return None if value is None else str(value)


def _number(value: Json) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def records_in(events: Iterable[Document]) -> Iterator[ResultRecord]:
    """The result records in some log events. An event that was delivered twice counts once."""
    seen: set[int] = set()
    for event in events:
        if (mark := hash(event.get("message"))) not in seen and (record := ResultRecord.read(event)):
            seen.add(mark)
            yield record


def judgements_of(evaluator: Evaluator, records: Sequence[ResultRecord], *, accounted_for: bool) -> list[Judgement]:
    """One session's judgements. `accounted_for` means that the service is known to have lost none of its results."""
    own = [record for record in records if record.evaluator in (evaluator.id, None)]
    judgements = [evaluator.judge(record.result).replace(target=record.target) for record in own]
    if evaluator.level is Level.TRACE:  # what one evaluator scored shows that the turn was there for the others
        turns = {
            str(record.target) for record in records if record.is_a_turn and record.target not in (None, record.session)
        }
        lacking = sorted(turns - {record.target for record in own}) if own else []
        judgements += [evaluator.error("The service wrote no result for this turn.").replace(target=t) for t in lacking]
    if judgements:
        return judgements
    if evaluator.level is Level.TOOL_CALL and accounted_for and not any(record.failed for record in records):
        return [evaluator.not_applicable("The service found no tool call.")]
    return [evaluator.error("The service wrote no result for this session.")]
