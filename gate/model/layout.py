"""The names of the files in an output folder."""

from pathlib import Path

REPORT = "report.json"
COMMENT = "comment.md"
PAGE = "report.html"
JUNIT = "junit.xml"
JUDGING = "judging.json.gz"  # what a shard leaves for the merge to archive
TRACES = "traces"
NOT_SCORED = "not-scored"  # inside TRACES: sessions that crashed or are incomplete
PREVIOUS = ".previous"  # the files of the run before; hidden, so that no upload or merge takes them along


def last_report(path: Path) -> Path:
    """Where the report that was last written at a path is now. A later run that wrote none has set it aside."""
    set_aside = path.parent / PREVIOUS / path.name
    return set_aside if not path.exists() and set_aside.exists() else path
