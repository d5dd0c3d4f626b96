"""Sending one session to the Evaluate API many times, with its spans serialised and held in memory once.

Every call must carry the whole session. botocore would validate, serialise and copy it for each, so it is given a
placeholder, which is swapped for the shared bytes before the request is signed.
"""

import hashlib
import io
import json
import os
import threading
import uuid
from collections.abc import Sequence
from typing import Any

import orjson

from gate.clients.aws import Aws
from gate.model.values import Document
from gate.traces.session import Session

SERVICE = "bedrock-agentcore"
LARGEST_COPY = 2**19  # bytes; a larger session is streamed, since 160 requests may be in flight
_PLACEHOLDER = [uuid.uuid4().hex]
_PARAMETER = "serialisedSpans"
_REGISTERING = threading.Lock()


class SessionSpans:
    """A session, with its spans as the JSON that Evaluate takes."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.json = json.dumps(list(session.documents)).encode()
        self._digest, self._lock = "", threading.Lock()

    @property
    def digest(self) -> str:
        """A hash of the spans, whatever their order. It is worked out once, though many threads ask."""
        with self._lock:
            if not self._digest:
                spans = sorted(orjson.dumps(span, option=orjson.OPT_SORT_KEYS) for span in self.session.documents)
                self._digest = hashlib.sha256(b"".join(spans)).hexdigest()
            return self._digest


def send_evaluate(aws: Aws, spans: SessionSpans, **parameters: Any) -> Document:
    """Make one call of Evaluate about a session."""
    events = aws.client(SERVICE).meta.events  # which ignores a second handler with the same id
    with _REGISTERING:
        events.register(f"provide-client-params.{SERVICE}.Evaluate", _set_spans_aside, unique_id="gate-spans-aside")
        events.register(f"before-call.{SERVICE}.Evaluate", _put_spans_in_body, unique_id="gate-spans-in-body")
    placeholder = {"evaluationInput": {"sessionSpans": _PLACEHOLDER}, _PARAMETER: spans.json}
    return aws.attempt(SERVICE, "evaluate", **placeholder, **parameters)


def _set_spans_aside(params: Document, context: Document, **_: Any) -> None:
    context[_PARAMETER] = params.pop(_PARAMETER, None)


def _put_spans_in_body(params: Document, context: Document, **_: Any) -> None:
    if not (spans := context[_PARAMETER]):
        return
    before, after = params["body"].split(json.dumps(_PLACEHOLDER).encode())
    if len(spans) <= LARGEST_COPY:
        params["body"] = before + spans + after
        return
    params["body"] = _JoinedBytes([before, spans, after])
    # Both of botocore's signers take the payload's hash from this header, and would read a stream slowly without it.
    payload = hashlib.sha256(before)
    payload.update(spans)
    payload.update(after)
    params["headers"]["X-Amz-Content-SHA256"] = payload.hexdigest()


class _JoinedBytes(io.RawIOBase):
    """Several byte strings as one seekable stream, without a copy of them."""

    def __init__(self, parts: Sequence[bytes]) -> None:
        self._parts, self._position = parts, 0

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: sum(map(len, self._parts))}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        start = self._position
        for part in self._parts:
            if start < len(part):
                piece = memoryview(part)[start : start + len(buffer)]
                buffer[: len(piece)] = piece
                self._position += len(piece)
                return len(piece)
            start -= len(part)
        return 0
