"""A write-once archive of runs.

    objects/<SHA-256>              the content of each file
    runs/<folder>/<gate>/<id>.json a run's manifest, written last; the id ends in the manifest's own hash

A run exists once its manifest does, so a writer that dies leaves only objects that nothing names.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Annotated, NamedTuple

import orjson
from pydantic import StringConstraints

from gate.archive.contents import TRACES, describe_missing_traces
from gate.archive.places import branch_folder
from gate.archive.stores import Store
from gate.model.errors import BadInput, suggest
from gate.model.layout import REPORT
from gate.model.results import Report, Verdict, parse_report
from gate.model.values import Value, validating

FORMAT = 1
_MANIFEST = re.compile(r"runs/(.+)/(\d{8}T\d{9}Z-[0-9a-f]{20})\.json")
_RESTORE = "Restore it from a backup or an earlier version, or remove that run's manifest."


class Tampered(BadInput):
    """A file in the archive is not as it was written."""


class Manifest(Value):
    """The record of one archived run: its place, its scores and the hash of each of its files."""

    format: int = FORMAT
    shelf: str  # <folder>/<gate>, so that a run cannot be moved to another branch
    previous: str | None = None  # the newest id in that place when this run began
    started: datetime
    commit: str | None = None
    verdict: Verdict
    scores: dict[str, float | None] = {}
    definitions: dict[str, str] = {}  # each evaluator's fingerprint
    files: dict[str, Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]]


class ArchivedRun(NamedTuple):
    """The address of a run in the archive."""

    id: str  # starts with the time, so that runs sort by it
    place: str  # <folder>/<gate>, as in its manifest

    @property
    def folder(self) -> str:
        return self.place.rpartition("/")[0]

    @property
    def gate(self) -> str:
        return self.place.rpartition("/")[2]

    @property
    def key(self) -> str:
        return f"runs/{self.place}/{self.id}.json"


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _id_of(started: datetime, manifest: bytes) -> str:
    return f"{started.astimezone(UTC):%Y%m%dT%H%M%S}{started.microsecond // 1000:03}Z-{_hash(manifest)[:20]}"


class Archive:
    """The runs in a store. Whatever is read is checked against its hash."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self) -> None:
        """Find out that it cannot be written before anything is spent."""
        self._put(b"")

    def add(self, place: str, report: Report, files: Mapping[str, bytes], previous: str | None = None) -> str:
        """Keep a run under <folder>/<gate>, and return its id."""
        files = {REPORT: report.model_dump_json().encode(), **files}
        with ThreadPoolExecutor(8) as pool:
            hashes = dict(zip(files, pool.map(self._put, files.values()), strict=True))
        manifest = Manifest(
            shelf=place,
            previous=previous,
            started=report.run.started,
            commit=report.run.commit,
            verdict=report.verdict,
            scores={evaluator.id: evaluator.score for evaluator in report.evaluators},
            definitions={evaluator.id: evaluator.fingerprint for evaluator in report.evaluators},
            files=hashes,
        )
        content = manifest.model_dump_json(indent=1).encode()
        entry = ArchivedRun(_id_of(manifest.started, content), place)
        self._write_once(entry.key, content)
        return entry.id

    def _put(self, content: bytes) -> str:
        self._write_once(f"objects/{(name := _hash(content))}", content)
        return name

    def _write_once(self, key: str, content: bytes) -> None:
        """A key is named after its content, so whoever took it first must have written the same."""
        if not self._store.add(key, content) and self._store.read(key) != content:
            raise Tampered(f"archive: {key} does not match its hash. Remove it, and it will be written again.")

    def entries(self, place: str = "") -> list[ArchivedRun]:
        """The runs of one gate, of one folder or of the whole archive, oldest first."""
        found = map(_MANIFEST.fullmatch, self._store.keys(f"runs/{place}".rstrip("/")))
        return sorted(ArchivedRun(match[2], match[1]) for match in found if match)

    def find(self, name: str) -> ArchivedRun:
        """The run with this id or start of one, or the newest of this branch, or with `latest` the newest of all."""
        entries = self.entries()
        if not entries:
            raise BadInput("archive: it holds no run. Check its address.")
        if name == "latest":
            return entries[-1]
        # A branch's runs in Actions come first, since anyone can make a local one.
        for folder in (branch_folder(name), branch_folder(name, is_local=True), name):
            if found := [entry for entry in entries if entry.place.startswith(f"{folder}/")]:
                return found[-1]
        named = [entry for entry in entries if entry.id.startswith(name)]
        if len(named) != 1:
            choices = [entry.id for entry in (named or entries)[-10:]]
            raise BadInput(f"archive: {name} names {len(named) or 'no'} runs. {suggest(name, ['latest', *choices])}")
        return named[0]

    def manifest(self, entry: ArchivedRun) -> Manifest:
        content = self._store.read(entry.key) or b""
        if not entry.id.endswith(_hash(content)[:20]):
            raise Tampered(f"archive: {entry.key} has been changed since it was written. {_RESTORE}")
        try:
            version = int(orjson.loads(content)["format"])
        except (ValueError, LookupError, TypeError):
            raise Tampered(f"archive: {entry.key} is not a manifest. Remove it.") from None
        if version > FORMAT:
            raise BadInput(
                f"archive: {entry.key} has format {version}, and this release reads up to {FORMAT}. Upgrade."
            )
        with validating(f"archive: {entry.key} is not a complete manifest"):
            manifest = Manifest.model_validate_json(content)
        if ArchivedRun(_id_of(manifest.started, content), manifest.shelf) != entry:
            raise Tampered(f"archive: {entry.key} has been moved or renamed since it was written. {_RESTORE}")
        if any(PurePosixPath(name).is_absolute() or re.search(r"(^|/)\.\.(/|$)|\\", name) for name in manifest.files):
            raise Tampered(f"archive: {entry.key} names a file outside its run. Remove it.")
        return manifest

    def manifests(self, entries: list[ArchivedRun]) -> list[Manifest]:
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(self.manifest, entries))

    def file(self, manifest: Manifest, name: str) -> bytes:
        key = f"objects/{manifest.files.get(name)}"
        content = self._store.read(key) if name in manifest.files else None
        if content is None or _hash(content) != manifest.files[name]:
            state = "is missing" if content is None else "has been changed since it was written"
            raise Tampered(f"archive: {name} of the run at {manifest.started:%F %T} ({key}) {state}. {_RESTORE}")
        return content

    def report(self, entry: ArchivedRun, manifest: Manifest) -> Report:
        return parse_report(self.file(manifest, REPORT), f"The archived run {entry.id}").replace(archived_as=entry.id)

    def faults(self, entries: list[ArchivedRun]) -> Iterator[str]:
        """What is wrong with these runs. A gate's oldest runs may have expired, but none between two others."""
        known, oldest = set(entries), {entry.place: entry.id for entry in reversed(entries)}

        def check(entry: ArchivedRun) -> str | None:
            try:
                manifest = self.manifest(entry)
                files = {name: self.file(manifest, name) for name in manifest.files}
            except Tampered as error:
                return f"{entry.id}: {str(error).removeprefix('archive: ')}"
            if lack := describe_missing_traces(parse_report(files.get(REPORT, b""), entry.id), files.get(TRACES)):
                return f"{entry.id}: {lack}"
            previous = manifest.previous or ""
            if previous > oldest[entry.place] and ArchivedRun(previous, entry.place) not in known:
                return f"{entry.id}: the run before it, {previous}, has been removed."
            return None

        with ThreadPoolExecutor(8) as pool:
            yield from filter(None, pool.map(check, entries))
