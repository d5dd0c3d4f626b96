"""The files that every run leaves in output-dir."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gate.clients.files import write_file
from gate.model.results import Report
from gate.report.html import page
from gate.report.junit import junit

REPORT = "report.json"
COMMENT = "comment.md"
PAGE = "report.html"


def write_reports(report: Report, comment: str, folder: Path, warn: Callable[[str], None]) -> Path:
    path = write_file(folder / REPORT, report.model_dump_json(indent=1 if len(report.scenarios) <= 1000 else None))
    write_file(folder / COMMENT, comment)
    write_file(folder / "junit.xml", junit(report))
    try:
        write_file(folder / PAGE, page(report))
    except Exception as error:  # the verdict is known, and no fault in showing it may cost it
        warn(f"{PAGE} could not be written ({type(error).__name__}). {REPORT} holds all that it would show.")
        with suppress(OSError):
            (folder / PAGE).unlink()  # an earlier run's page would pass for this one's
    return path
