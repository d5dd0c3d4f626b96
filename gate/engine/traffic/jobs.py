"""One batch evaluation job, from its start to its deletion."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from gate.clients.bundle import Clients
from gate.engine.traffic.records import ResultRecord, records_in
from gate.model.errors import CallFailed, GateError, NotFound, Throttled, Unmeasurable
from gate.model.values import Document

SERVICE = "bedrock-agentcore"
LONGEST_JOB = 4 * 3600  # seconds, with the wait for one of the account's five places
PAUSES_TO_DELETE = (0, 0.5, 1, 2)  # a cancelled job has only a few seconds left
_RUNNING = ("PENDING", "IN_PROGRESS", "STOPPING")
_FINISHED = ("COMPLETED", "COMPLETED_WITH_ERRORS")


@dataclass
class JobResult:
    """A batch job's last status, and the result records in its log."""

    answer: Document = field(default_factory=dict)  # GetBatchEvaluation's last
    records: list[ResultRecord] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.answer.get("status") in _FINISHED

    @property
    def counts(self) -> Document:
        return dict(self.answer.get("evaluationResults", {}))

    @property
    def unread(self) -> int:
        """Results that the job counts, and that its log does not hold."""
        due: Counter[str | None] = Counter()
        for summary in self.counts.get("evaluatorSummaries", ()):
            due[summary.get("evaluatorId")] += summary.get("totalEvaluated", 0) + summary.get("totalFailed", 0)
        read = Counter(record.evaluator for record in self.records)
        return sum(max(0, count - read[evaluator] - read[None]) for evaluator, count in due.items())


class Jobs:
    """The client that starts batch jobs, waits for their results and deletes them."""

    def __init__(self, clients: Clients, timeout: float) -> None:
        self._aws, self._timeout, self._warn = clients.aws, timeout, clients.console.warn
        self._running: set[str] = set()
        self.any_started = False

    def run(self, request: Document) -> JobResult:
        deadline = time.monotonic() + LONGEST_JOB
        job = self._start(request, deadline)
        self._running.add(job)
        self.any_started, result = True, JobResult()
        try:
            for _ in self._polls(deadline):
                result.answer = self._aws.call(SERVICE, "get_batch_evaluation", batchEvaluationId=job)
                if result.answer["status"] not in _RUNNING:
                    break
            else:
                raise CallFailed(f"The batch job {job} took more than {LONGEST_JOB // 3600} hours.")
            for _ in self._polls(time.monotonic() + self._timeout):
                result.records = list(records_in(self._events(result.answer)))
                if not result.unread:
                    break
            return result
        finally:
            self._remove(job, running=result.answer.get("status", "PENDING") in _RUNNING)
            self._running.discard(job)

    def _start(self, request: Document, deadline: float) -> str:
        # The token makes a retry the same job.
        names = {"batchEvaluationName": f"agentcore_eval_{secrets.token_hex(8)}", "clientToken": secrets.token_hex(20)}
        for _ in self._polls(deadline):
            ours = bool(self._running)
            try:
                return str(self._aws.call(SERVICE, "start_batch_evaluation", **names, **request)["batchEvaluationId"])
            except Throttled as error:
                refusal = error
                if not ours and not self._running:  # else one of ours will make room
                    break
        raise Unmeasurable(f"{refusal} An account runs 5 batch jobs at once and keeps 2,000; delete old ones.")

    def _polls(self, deadline: float) -> Iterator[None]:
        started = time.monotonic()
        yield
        while (now := time.monotonic()) < deadline:
            self._aws.cancellation.sleep(min(0.1 + (now - started) / 15, 15))
            yield

    def _events(self, answer: Document) -> Iterator[Document]:
        place = answer.get("outputConfig", {}).get("cloudWatchConfig", {})
        asked = {key: place.get(key) for key in ("logGroupName", "logStreamName")}
        with suppress(NotFound):  # a stream is made with its first event
            while all(asked.values()):
                page = self._aws.call("logs", "get_log_events", startFromHead=True, **asked)
                yield from page["events"]
                # An empty page is not the end. The same token twice is.
                token = page.get("nextForwardToken")
                asked["nextToken"] = token if token != asked.get("nextToken") else None

    def _remove(self, job: str, *, running: bool) -> None:
        """Delete a job, since an account keeps only 2,000. Calls are not retried, so they also work after a cancel."""
        with suppress(GateError):
            if running:
                self._aws.attempt(SERVICE, "stop_batch_evaluation", batchEvaluationId=job)
        for pause in PAUSES_TO_DELETE:
            time.sleep(pause)
            try:
                self._aws.attempt(SERVICE, "delete_batch_evaluation", batchEvaluationId=job)
                return
            except NotFound:
                return
            except GateError as error:
                failure = error
                if not isinstance(error, CallFailed):
                    break
        self._warn(f"The batch job {job} could not be deleted, so delete it by hand. {failure}")
