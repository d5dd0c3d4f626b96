"""Traces in files. They are streamed and set aside on disk, so memory holds one session at a time."""

import codecs
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import BinaryIO

import ijson
import orjson

from gate.clients.files import files_at
from gate.model.errors import BadInput
from gate.model.values import Document, Json, decoded
from gate.traces import otlp
from gate.traces.caller_view import repeats_in
from gate.traces.documents import is_telemetry, session_of
from gate.traces.session import Session, read_session

SUFFIXES = (".json", ".jsonl", ".ndjson")
_NOT_SESSION_IDS = {"spans", "events", "sessionSpans", "results", "searchedLogStreams"}
_WRAPPERS = ("raw_otel_json", "message", "@message")
_SHAPE = "OTLP JSON, a list of CloudWatch documents (with traceId, spanId and endTimeUnixNano), or {session id: list}"
_OTLP_START = re.compile(rb'\s*\{\s*"resource(Spans|Logs|Metrics)"')  # a collector writes its lines to any file name
_BATCH = 64  # items that are set aside together
Extent = tuple[int, int]


class StoredTraces:
    """The sessions in some files. `restore` is applied to each document that is read, to undo its redaction."""

    def __init__(self, patterns: Sequence[str], restore: Callable[[Document], Document] | None = None) -> None:
        self._restore = restore
        self.repeats = 1  # the most that a run which saved some of them had planned
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._sessions: dict[str, list[Extent]] = defaultdict(list)
        self._loose: dict[str, list[Extent]] = defaultdict(list)  # by trace id, until a document names its session
        self._session_of_trace: dict[str, str] = {}
        self._file_of_trace: dict[str, str] = {}
        for path in files_at(patterns, "traces", SUFFIXES):
            if path.name != "report.json":
                self._index(path)
        self._spool.flush()
        self._place_loose_traces()
        if not self._sessions:
            raise BadInput(f"traces: {', '.join(patterns)} holds no agent session. A file should hold {_SHAPE}.")

    def close(self) -> None:
        self._spool.close()

    @property
    def ids(self) -> list[str]:
        return sorted(self._sessions)

    def read(self, session_id: str) -> Session:
        documents = self._documents(self._sessions[session_id])
        return read_session(session_id, map(self._restore, documents) if self._restore else documents)

    def _documents(self, extents: Iterable[Extent]) -> Iterator[Document]:
        for offset, size in extents:
            yield from orjson.loads(os.pread(self._spool.fileno(), size, offset))

    def _set_aside(self, documents: list[Document]) -> Extent:
        return self._spool.tell(), self._spool.write(orjson.dumps(documents))

    def _index(self, path: Path) -> None:
        found = False
        try:
            for key, items in _batches(path):
                documents = [document for item in items for document in _unwrapped(item) if is_telemetry(document)]
                found = found or bool(documents)
                self.repeats = max(self.repeats, repeats_in(documents))
                if key and len(set(map(session_of, documents)) - {None}) <= 1:
                    self._sessions[key].append(self._set_aside(documents))
                    continue
                for (session, trace_id), neighbours in groupby(documents, lambda d: (session_of(d), d["traceId"])):
                    self._add(list(neighbours), session, trace_id, path)
        except (ijson.JSONError, orjson.JSONEncodeError, UnicodeError) as error:
            cause = str(error).removeprefix("b'").replace("\\n", "\n").split("\n")[0]
            raise BadInput(f"traces: {path} is not valid JSON in UTF-8 ({cause}). Export it again.") from None
        except otlp.Malformed:
            raise BadInput(
                f"traces: {path} starts as OTLP JSON, but does not follow that format. Export it again."
            ) from None
        except OSError as error:
            raise BadInput(f"traces: {path} cannot be read: {error.strerror}.") from None
        if not found:
            raise BadInput(f"traces: {path} holds no spans. It should hold {_SHAPE}.")

    def _add(self, documents: list[Document], session: str | None, trace_id: str, path: Path) -> None:
        extent = self._set_aside(documents)
        if session:
            self._sessions[session].append(extent)
            self._session_of_trace.setdefault(trace_id, session)
        else:
            self._loose[trace_id].append(extent)
            self._file_of_trace.setdefault(trace_id, path.stem)

    def _place_loose_traces(self) -> None:
        """Assign documents to sessions.

        A document joins the session of its trace. Turns that name none make one session for each file.
        """
        for trace_id, extents in self._loose.items():
            if trace_id in self._session_of_trace:
                self._sessions[self._session_of_trace[trace_id]] += extents
            elif read_session(trace_id, self._documents(extents)).documents:
                self._sessions[self._file_of_trace[trace_id]] += extents


def _batches(path: Path) -> Iterator[tuple[str | None, list[Json]]]:
    """A file's items, with the session id that they are listed under, if any."""
    with path.open("rb") as file:
        file.seek(len(codecs.BOM_UTF8) if file.peek().startswith(codecs.BOM_UTF8) else 0)
        if file.peek().lstrip().startswith(b"["):
            yield from _in_batches(ijson.items(file, "item", use_float=True, multiple_values=True))
        elif _OTLP_START.match(file.peek()):
            yield from ((None, [request]) for request in _otlp_requests(file))
        elif path.suffix.lower() in (".jsonl", ".ndjson"):
            yield from _in_batches(ijson.items(file, "", use_float=True, multiple_values=True))
        else:
            for key, items in ijson.kvitems(file, "", use_float=True):
                if isinstance(items, list):
                    yield None if key in _NOT_SESSION_IDS else key, items


def _in_batches(items: Iterator[Json]) -> Iterator[tuple[None, list[Json]]]:
    while batch := list(islice(items, _BATCH)):
        yield None, batch


def _otlp_requests(file: BinaryIO) -> Iterator[Document]:
    """A request for each resource, so that a file which is one large request is not held in memory."""
    start = file.tell()
    for signal in otlp.SIGNALS:
        file.seek(start)
        for resource in ijson.items(file, f"{signal}.item", use_float=True, multiple_values=True):
            yield {signal: [resource]}


def _unwrapped(item: Json) -> Iterable[Json]:
    """The documents that one item of a file holds."""
    if not isinstance(item, dict) or "traceId" in item:
        return [item]
    if otlp.is_request(item):
        return otlp.documents(item)
    return [next((decoded(item[key]) for key in _WRAPPERS if key in item), item)]
