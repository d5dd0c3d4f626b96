"""Saving each session as soon as it is whole, in the form that `traces` reads."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from gate.checks.text import stand_in
from gate.clients.files import write_file
from gate.model.redaction import Redactor, Secrets, hiding, hiding_matches
from gate.model.turns import Turn
from gate.model.values import Document
from gate.suite.cases import Case
from gate.traces.documents import AS_HEARD, with_text_changed
from gate.traces.session import Session

FOLDER = "traces"


class SavedTraces:
    def __init__(self, output_dir: Path, secrets: Secrets) -> None:
        self._folder, self._secrets = output_dir / FOLDER, secrets
        self._earlier_runs = list(self._folder.glob("eval-*.json"))
        self._lock = threading.Lock()

    def save(self, session: Session, case: Case) -> None:
        with self._lock:  # only now, so that a run that never gets this far destroys nothing
            while self._earlier_runs:
                self._earlier_runs.pop().unlink(missing_ok=True)
        write_session(self._folder, session, case, self._secrets)


def write_session(folder: Path, session: Session, case: Case, secrets: Secrets) -> None:
    write_file(folder / f"{session.id}.json", serialised(session, case.forbidden, secrets, case.forbidden_patterns))


def serialised(session: Session, forbidden: Any, secrets: Any, patterns: Iterable[str] = ()) -> str:
    """A forbidden value gives way to a stand-in that fails the same check, so scoring again cannot turn green."""
    if isinstance(secrets, Redactor):
        forbidden, patterns, secrets = forbidden.forbidden, forbidden.forbidden_patterns, secrets.secrets
    unmarked = {turn.trace_id: turn for turn in session.turns}
    documents = [_marked(d, unmarked.pop(d["traceId"], None)) for d in session.documents]
    for hider, banned in ((hiding_matches, list(patterns)), (hiding, list(forbidden))):
        documents = with_text_changed(documents, hider(banned, stand_in)) if banned else documents
    return str(secrets.scrub(orjson.dumps({session.id: documents}).decode()))


def _marked(document: Document, turn: Turn | None) -> Document:
    if not turn:
        return document
    heard = {name: text for field, name in AS_HEARD.items() if (text := getattr(turn, field)) is not None}
    return document | {"attributes": document["attributes"] | heard}
