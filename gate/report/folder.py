"""The output folder, whose files all belong to one run."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic_core import to_json

from gate.clients.files import claim_folder, files_at, make_folder, write_file
from gate.model.errors import BadInput
from gate.model.layout import COMMENT, JUDGING, JUNIT, NOT_SCORED, PAGE, PREVIOUS, REPORT, TRACES
from gate.model.results import Report

MOST_INDENTED = 1000  # scenarios; a larger report is for programs


class OutputFolder:
    """The `output-dir`. A file that cannot be written costs a warning, and never the verdict."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path, self._warn = path, warn
        self._has_warned_of_traces = False

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out of the folder, and find out that it cannot be written before anything is spent."""
        claim_folder(self.path)
        if os.name != "posix":
            yield
            return
        import fcntl

        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInput(f"Another run is writing to {self.path}. Give each its own output-dir.") from None
            except OSError:
                pass  # some network file systems have no locks
            yield
        finally:
            os.close(descriptor)

    def set_aside_reports(self) -> None:
        """Move the last run's reports away, so that its verdict cannot stand for this run's."""
        self._set_aside([self.path / name for name in (REPORT, COMMENT, PAGE, JUNIT)], self.path / PREVIOUS)

    def set_aside_earlier_run(self, still_needed: Iterable[str]) -> None:
        """Move all of the last run's files away. Its traces stay if they are among this run's inputs."""
        self.set_aside_reports()
        traces, previous = self.path / TRACES, self.path / PREVIOUS
        saved = list(traces.glob("eval-*.json"))
        if (saved or (traces / NOT_SCORED).exists()) and not self._holds_any(still_needed):
            shutil.rmtree(previous / TRACES, ignore_errors=True)
            self._set_aside([*saved, traces / NOT_SCORED], previous / TRACES)
            self._set_aside([self.path / JUDGING], previous)

    def _holds_any(self, patterns: Iterable[str]) -> bool:
        here, inputs = self.path.resolve(), []
        for pattern in patterns:
            with suppress(BadInput):  # it names an archived run, or leads nowhere
                inputs += files_at([pattern], "traces", (".json", ".jsonl", ".ndjson"))
        return any(path.resolve().parent in (here, here / TRACES, here / TRACES / NOT_SCORED) for path in inputs)

    @staticmethod
    def _set_aside(paths: Iterable[Path], destination: Path) -> None:
        for path in filter(Path.exists, paths):
            try:
                make_folder(destination)
                path.replace(destination / path.name)
            except OSError as error:
                try:
                    path.unlink()
                except OSError:
                    raise BadInput(f"An earlier run's {path} cannot be moved: {error.strerror}. Remove it.") from None

    def save_trace(self, session_id: str, content: str, *, is_scored: bool) -> None:
        folder = self.path / TRACES if is_scored else self.path / TRACES / NOT_SCORED
        try:
            write_file(folder / f"{session_id}.json", content)
        except BadInput as error:
            if not self._has_warned_of_traces:
                self._has_warned_of_traces = True
                self._warn(f"Some traces are not saved. {error}")

    def write(self, name: str, content: str | bytes | Iterator[bytes]) -> Path | None:
        try:
            return write_file(self.path / name, content)
        except BadInput as error:
            self._warn(str(error))
            return None

    def write_reports(self, report: Report, comment: str) -> Path | None:
        """Write the reports, and return the path of report.json if that could be written."""
        from gate.report.html import page
        from gate.report.junit import junit

        with suppress(BadInput):
            self.set_aside_reports()
        path = self.write(REPORT, _as_json(report))
        self.write(COMMENT, comment)
        self.write(JUNIT, junit(report))
        try:
            self.write(PAGE, page(report))
        except Exception as error:  # the verdict is known, and no fault in showing it may cost it
            self._warn(f"{PAGE} could not be made ({type(error).__name__}). {REPORT} holds all that it would show.")
        return path


def _as_json(report: Report) -> Iterator[bytes]:
    """The pieces of report.json. A long one has a scenario on each line, and is never in memory as a whole."""
    if len(report.scenarios) <= MOST_INDENTED:
        yield to_json(report, indent=1)
        return
    yield to_json(report, exclude={"scenarios"}).removesuffix(b"}") + b',"scenarios":['
    for position, scenario in enumerate(report.scenarios):
        yield (b",\n" if position else b"\n") + to_json(scenario)
    yield b"\n]}"
