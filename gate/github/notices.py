"""What a comment says while it holds no result."""

from gate.github.event import Event
from gate.github.marker import Marker


def running(event: Event, marker: Marker, details: str) -> str:
    notice = _notice("⏳", "running", f"There is no verdict yet{_for_commit(marker)}.", event, marker)
    return f"{notice}\n{details}" if details else notice


def unfinished(event: Event, marker: Marker) -> str:
    text = f"The job failed or was cancelled before the gate gave a verdict{_for_commit(marker)}."
    return _notice("⚠️", "no verdict", text, event, marker)


def outdated(event: Event, marker: Marker) -> str:
    text = f"This gate last ran{_for_commit(marker)}, and has not reported on the newest run."
    return _notice("➖", "out of date", text, event, marker)


def _for_commit(marker: Marker) -> str:
    return f" for commit `{marker.commit[:7]}`" if marker.commit else ""


def _notice(icon: str, title: str, text: str, event: Event, marker: Marker) -> str:
    url = event.url_of_run(str(marker.attempt.run_id))
    link = f" [Run]({url})" if url else ""
    return f"## {icon} Agent evaluation: {title}\n\n{text}{link}\n"
