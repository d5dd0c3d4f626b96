"""A stretch of time as people type it, and the sessions that an endpoint served in it."""

import re
import time
from datetime import UTC, datetime
from typing import NamedTuple

from gate.clients.aws import Aws
from gate.clients.insights import MOST_ROWS, Insights
from gate.config.runtime import SHARED_SPANS_GROUP, Runtime
from gate.model.errors import BadInput, NotFound
from gate.suite.load import MOST_SCENARIOS

LONGEST_WINDOW = 90 * 86400
_LENGTH = re.compile(r"(?:last\s+)?(\d{1,6}(?:\.\d+)?)\s*(m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)", re.I)
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
WINDOW_FORMS = "such as 30m, 24h, 7d or 2026-05-01T09:00..2026-05-01T17:00"


class Window(NamedTuple):
    """A period of time, from its start to its end."""

    start: float  # seconds since 1970
    end: float

    def __str__(self) -> str:
        return "{:%F %H:%M} to {:%F %H:%M} UTC".format(*(datetime.fromtimestamp(moment, UTC) for moment in self))


def window_in(text: str, name: str) -> Window | None:
    """The window that a text describes, or None if it does not look like one. `name` is the input's."""
    now = time.time()
    if length := _LENGTH.fullmatch(text):
        window = Window(now - float(length[1]) * _SECONDS[length[2][0].lower()], now)
    elif ".." in text:
        try:
            start, end = (datetime.fromisoformat(moment.strip()) for moment in text.split(".."))
        except ValueError:
            raise BadInput(f"{name}: {text!r} is not a window. Write one {WINDOW_FORMS}.") from None
        window = Window(*(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() for moment in (start, end)))
    else:
        return None
    if not 0 < window.end - window.start <= LONGEST_WINDOW or window.start > now:
        raise BadInput(
            f"{name}: the window {text} must start in the past, end after it starts, and last 90 days at most."
        )
    return window


def service_name(runtime: Runtime) -> str:
    return f"{runtime.name}.{runtime.qualifier}"


class SpanGroup(Insights):
    """A log group that may hold an endpoint's spans."""

    @property
    def name(self) -> str:
        return self._group

    def exists(self) -> bool:
        try:
            self.probe()
        except NotFound:
            return False
        return True

    def sessions(self, service: str, window: Window) -> dict[str, float]:
        """When each session's last span ended. A window that fills a page of results is halved."""
        query = (
            f'filter resource.attributes.service.name = "{service}" and ispresent(attributes.session.id) '
            "and ispresent(endTimeUnixNano) | stats max(endTimeUnixNano) as ended by attributes.session.id "
            f"| limit {MOST_ROWS}"
        )
        found: dict[str, float] = {}
        waiting = [(int(window.start), int(window.end) + 1)]
        while waiting and len(found) <= MOST_SCENARIOS:
            start, end = waiting.pop()
            rows = self.search(query, start, end)
            for row in rows:
                session = row["attributes.session.id"]
                found[session] = max(found.get(session, 0), float(row["ended"]) / 1e9)
            if len(rows) >= MOST_ROWS and end - start > 1:
                waiting += [(start, (start + end) // 2), ((start + end) // 2, end)]
        return found


def span_groups(aws: Aws, runtime: Runtime) -> list[SpanGroup]:
    names = (SHARED_SPANS_GROUP, runtime.log_group)
    groups = [group for name in names if (group := SpanGroup(aws, name)).exists()]
    if runtime.log_group not in [group.name for group in groups]:
        raise BadInput(f"There is no log group {runtime.log_group}. Check runtime-arn and qualifier.")
    return groups
