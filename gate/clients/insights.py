"""Logs Insights queries on one log group."""

import re
import time
from datetime import UTC, datetime

import orjson

from gate.clients.aws import Aws
from gate.model.errors import CallFailed, Transient
from gate.model.values import Json

MOST_ROWS = 10_000
LONGEST_QUERY = 120.0
_OUTSIDE_THE_GROUP = re.compile(r"creation time|retention")


class Insights:
    """The client of Logs Insights for one log group."""

    def __init__(self, aws: Aws, group: str) -> None:
        self._aws, self._group = aws, group
        self.usual_wait = 0.1

    def start(self, query: str, since: float, until: float | None = None) -> str:
        """Start a query and return its id. Without `until`, it reads up to the present."""
        window = {"startTime": int(since), "endTime": int(time.time() + 600 if until is None else until)}
        return str(
            self._aws.call("logs", "start_query", logGroupName=self._group, queryString=query, **window)["queryId"]
        )

    def search(self, query: str, since: float, until: float | None = None) -> list[dict[str, str]]:
        """A query's rows. There are none from before the group was made, or from past its retention."""
        try:
            return self.rows(self.start(query, since, until))
        except CallFailed as error:
            # A mistake in the query has the same code, and must not read as an empty group.
            if error.code == "MalformedQueryException" and _OUTSIDE_THE_GROUP.search(error.detail):
                return []
            raise

    def probe(self, term: str = "agentcore-eval") -> str:
        """Start a query over the last second, so that next to nothing is scanned."""
        return self.start(f'filter @message like "{term}" | limit 1', time.time() - 1)

    def ingested_after(self, condition: str, after: int, since: float) -> tuple[list[Json], int]:
        """The matching JSON events that CloudWatch took in after a time in milliseconds, and the last one's time."""
        events: list[Json] = []
        while True:
            recent = f" and @ingestionTime > {after}" if after else ""
            query = f"fields @ingestionTime, @message | filter {condition}{recent} | sort @ingestionTime asc"
            rows = self.search(f"{query} | limit {MOST_ROWS}", since)
            events += [_parsed(row.get("@message", "")) for row in rows]
            newest = max((_milliseconds(row["@ingestionTime"]) for row in rows), default=after)
            if len(rows) < MOST_ROWS:
                return events, newest
            after = max(newest - 1, after + 1)  # a full page may end in the middle of a millisecond

    def rows(self, query_id: str) -> list[dict[str, str]]:
        started = time.monotonic()
        self._aws.cancellation.sleep(self.usual_wait)
        while (waited := time.monotonic() - started) < LONGEST_QUERY:
            answer = self._aws.call("logs", "get_query_results", queryId=query_id)
            if answer["status"] == "Complete":
                self.usual_wait = min(waited * 0.85, 3)
                return [{cell["field"]: cell.get("value", "") for cell in row} for row in answer["results"]]
            if answer["status"] not in ("Scheduled", "Running"):
                raise Transient(f"a query ended as {answer['status']}")
            self._aws.cancellation.sleep(0.1 + waited / 30)
        raise Transient(f"a query took more than {LONGEST_QUERY:g} s")


def _parsed(message: str) -> Json:
    try:
        return orjson.loads(message)
    except orjson.JSONDecodeError:
        return None  # a plain line of the application's log


def _milliseconds(stamp: str) -> int:
    return (
        int(stamp) if stamp.isdigit() else round(datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp() * 1000)
    )
