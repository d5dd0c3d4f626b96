"""Ways to frame events as a response, and to read one."""

import json

from gate.model.turns import Turn
from gate.replies.read import with_reply

SSE, JSON, TEXT = "text/event-stream; charset=utf-8", "application/json", "text/plain"
PROMPT = "Where is order 1182?"


def sse(events, end="\n"):
    return "".join(f"data: {json.dumps(event)}{end}{end}" for event in events)


FRAMINGS = {
    "sse": lambda events: (SSE, sse(events)),
    "sse with CRLF and comments": lambda events: (SSE, ": ping\r\n\r\n" + sse(events, "\r\n") + "data: [DONE]\r\n\r\n"),
    "sse labelled as JSON": lambda events: (JSON, sse(events)),
    "sse framed twice": lambda events: (SSE, sse(sse([event]) for event in events)),
    "ndjson": lambda events: ("application/x-ndjson", "".join(json.dumps(event) + "\n" for event in events)),
    "back to back": lambda events: (JSON, "".join(map(json.dumps, events))),
    "no data field": lambda events: (SSE, "\n\n".join(map(json.dumps, events))),
    "encoded twice": lambda events: (SSE, sse(json.dumps(e) if isinstance(e, dict | list) else e for e in events)),
    "reprs": lambda events: (SSE, sse(repr(e) if isinstance(e, dict | list) else e for e in events)),
}


def read(content_type, body, pointer=None, prompt=PROMPT):
    return with_reply(Turn(prompt=prompt), content_type, body, pointer)


def returned(value, **options):
    return read(JSON, json.dumps(value), **options)


def streamed(*events, **options):
    return read(SSE, sse(events), **options)


def received(turn):
    """What a check that something is absent reads."""
    return "\0".join(filter(None, (turn.reply, turn.said, *turn.sent, turn.error)))
