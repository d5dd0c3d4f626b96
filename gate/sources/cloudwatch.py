"""Spans from CloudWatch. Each query serves every session, and asks only for what is new."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gate.clients.aws import Aws
from gate.clients.bundle import Clients
from gate.clients.insights import Insights
from gate.config.runtime import SHARED_SPANS_GROUP, Runtime
from gate.model.errors import CallFailed, GateError, NotFound, Unmeasurable
from gate.model.turns import Turn
from gate.model.values import Document
from gate.sources.protocol import SpanSource
from gate.targets.readiness import hosting_runtime
from gate.traces.documents import identity, is_telemetry, session_of
from gate.traces.ids import Ids, search_term
from gate.traces.session import FROZEN_SPANS, Session, read_session

CLOCK_SKEW = 120
SWEEP_EVERY = 20.0
SWEEP_SIZE = 400  # search terms that fit in one query
SHORTEST_CYCLE = 0.4
LONGEST_PAUSE = 4.0
LAST_FEW = 3
STRAGGLER_WAIT = 15.0


@dataclass
class _Watched:
    """A session whose spans are being gathered."""

    opened: float = field(default_factory=time.time)
    documents: dict[object, Document] = field(default_factory=dict)
    trace_ids: list[str] = field(default_factory=list)
    news: threading.Event = field(default_factory=threading.Event)
    awaited_since: float | None = None  # stays set while it is scored, in case Evaluate misses a record
    is_complete: bool = False
    was_woken: bool = False


@dataclass
class _Group:
    """A log group, and how far it has been read."""

    name: str
    insights: Insights
    newest: int = 0  # the ingestion time up to which it has been read
    polled: float = 0
    swept: float = field(default_factory=time.monotonic)
    trouble: str | None = None


class CloudWatch(SpanSource):
    """The two log groups that may hold a runtime's spans, followed for as long as a session is awaited."""

    outlives_sessions = True

    def __init__(
        self, clients: Clients, runtime: Runtime, ids: Ids, timeout: float, wake: Callable[[str], None] | None = None
    ) -> None:
        """`wake` lets a session run for a moment, so that it exports the spans which froze with it."""
        self._wake = wake
        self._aws, self._runtime = clients.aws, runtime
        self._ids, self._timeout, self._warn = ids, timeout, clients.console.warn
        self._readers = clients.pool(4, "logs")
        self._groups: list[_Group] = []
        self._watched: dict[str, _Watched] = {}
        self._by_trace: dict[str, _Watched] = {}
        self._anything_arrived = False
        self._lock = threading.Lock()

    def open(self) -> None:
        names = SHARED_SPANS_GROUP, hosting_runtime(self._aws, self._runtime).log_group
        self._groups = [_Group(name, Insights(self._aws, name)) for name in names]
        for group in self._groups:
            try:
                group.insights.probe(self._ids.tag)
            except NotFound:
                pass  # a group is made with its first event
            except CallFailed as error:
                self._warn(f"Could not check {group.name} ahead of the run: {error}")
            for reading in (self._follow, self._assist):
                self._readers.submit(self._keep, reading, group)
        if (problem := transaction_search_problem(self._aws, self._warn)) is not None:
            raise Unmeasurable(problem)

    def watch(self, session_id: str, trace_id: str) -> None:
        with self._lock:
            watched = self._by_trace[trace_id] = self._watched.setdefault(session_id, _Watched())
            watched.trace_ids.append(trace_id)

    def await_earlier(self, session_id: str, sent: Sequence[Turn], opened: float) -> None:
        """Start to wait for the spans of a session that an earlier run held."""
        for turn in sent:
            self.watch(session_id, str(turn.trace_id))
        watched = self._watched[session_id]
        watched.opened, watched.awaited_since = opened, time.monotonic()

    def forget(self, session_id: str) -> None:
        with self._lock:
            for trace_id in self._watched.pop(session_id, _Watched()).trace_ids:
                self._by_trace.pop(trace_id, None)

    def collect(self, session_id: str, sent: Sequence[Turn], patience: float | None = None) -> Session:
        watched = self._watched[session_id]
        watched.awaited_since = watched.awaited_since or time.monotonic()
        deadline = watched.awaited_since + self._timeout if patience is None else time.monotonic() + patience
        while True:
            watched.news.clear()
            with self._lock:
                documents = list(watched.documents.values())
            session = read_session(session_id, documents, sent)
            watched.is_complete = not session.gaps
            if watched.is_complete or patience == 0:
                return session
            may_be_frozen = session.lacks_agent_span or not documents
            wake_at = self._when_to_wake(watched)
            while not watched.news.wait(0.25):
                self._aws.cancellation.check()
                if time.monotonic() > deadline:
                    return self._given_up(session, is_frozen=may_be_frozen and bool(documents))
                if self._wake and may_be_frozen and not watched.was_woken and time.monotonic() > wake_at:
                    watched.was_woken = True
                    self._wake(session_id)

    def _when_to_wake(self, watched: _Watched) -> float:
        """When a missing agent span stops looking like ingestion lag. A turn's spans usually arrive together."""
        if watched.documents:
            return time.monotonic() + min(STRAGGLER_WAIT, self._timeout / 10)
        return (watched.awaited_since or 0) + self._timeout / 2

    def _given_up(self, session: Session, *, is_frozen: bool) -> Session:
        groups = " and ".join(f"{g.name} ({g.trouble})" if g.trouble else g.name for g in self._groups)
        session = session.lacking(f"it was still incomplete after {self._timeout:g} s of reading {groups}")
        return session.lacking(FROZEN_SPANS) if is_frozen else session

    def _keep(self, reading: Callable[[_Group], None], group: _Group) -> None:
        try:
            while True:
                self._aws.cancellation.sleep(0.05)
                try:
                    reading(group)
                except CallFailed as error:
                    group.trouble = "which does not exist" if isinstance(error, NotFound) else str(error)
                except (LookupError, TypeError, ValueError) as error:
                    group.trouble = f"whose answer could not be read: {type(error).__name__}"
        except GateError as error:
            self._aws.cancellation.cancel(error)

    def _follow(self, group: _Group) -> None:
        """Read what is new. Queries are billed, so they are few while nothing has arrived, or much is still due."""
        with self._lock:
            waiting = [(w.awaited_since, w.is_complete) for w in self._watched.values() if w.awaited_since]
        if waiting:
            waited, due = time.monotonic() - min(waiting)[0], sum(not complete for _, complete in waiting)
            idle = group.trouble or not self._anything_arrived or not due
            self._poll(group, min(LONGEST_PAUSE, waited / 40, math.inf if idle else due / 10))

    def _assist(self, group: _Group) -> None:
        """Make extra queries for the sessions that are overdue."""
        with self._lock:
            overdue = {session: w for session, w in self._watched.items() if w.awaited_since and not w.is_complete}
        if not overdue:
            group.swept = time.monotonic()
        elif time.monotonic() - group.swept > min(SWEEP_EVERY, self._timeout / 3):
            # An event can become searchable after later ones, so the sessions that still wait are read from the start.
            group.swept, terms = time.monotonic(), list(map(search_term, overdue))
            for first in range(0, len(terms), SWEEP_SIZE):
                self._read(group, f"@message like /{'|'.join(terms[first : first + SWEEP_SIZE])}/", 0)
        elif len(overdue) <= LAST_FEW and any(w.documents for w in overdue.values()) and not group.trouble:
            self._poll(group, 0)  # the verdict waits for these alone, so a second query runs between the first's

    def _poll(self, group: _Group, pause: float) -> None:
        with self._lock:
            spacing = max(SHORTEST_CYCLE, group.insights.usual_wait * 0.6, pause)
            if time.monotonic() < group.polled + spacing:
                return
            group.polled = time.monotonic()
        newest = self._read(group, f'@message like "{self._ids.tag}"', group.newest)
        group.newest, group.trouble = max(group.newest, newest), None

    def _read(self, group: _Group, condition: str, after: int) -> int:
        with self._lock:
            since = min((watched.opened for watched in self._watched.values()), default=time.time())
        documents, newest = group.insights.ingested_after(condition, after, since - CLOCK_SKEW)
        touched = []
        with self._lock:
            for document in filter(is_telemetry, documents):
                session = session_of(document)
                watched = self._watched.get(session) if session else self._by_trace.get(document["traceId"])
                if watched and watched.documents.setdefault(identity(document), document) is document:
                    touched.append(watched)
        self._anything_arrived |= bool(touched)
        for watched in touched:
            watched.news.set()
        return newest


def transaction_search_problem(aws: Aws, warn: Callable[[str], None]) -> str | None:
    """Why Transaction Search would keep spans from reaching CloudWatch Logs, or None if it is on."""
    try:
        found = aws.attempt("xray", "get_trace_segment_destination")
    except (CallFailed, Unmeasurable) as error:
        warn(f"Could not check that Transaction Search is on: {error}")
        return None
    if found.get("Destination") == "XRay":
        return (
            "Transaction Search is off, so no span would arrive. Switch it on in CloudWatch's settings, or use the tap."
        )
    if found.get("Status") == "PENDING":
        return (
            "Transaction Search is not active yet, so no span would arrive. Run again in ten minutes, or use the tap."
        )
    return None
