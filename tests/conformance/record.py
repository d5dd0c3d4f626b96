"""The recorder: runs the real frameworks through every case, and keeps what their callers and the tap received.

python -m tests.conformance.record [PATTERN ...]    record the set-ups that match, or all
python -m tests.conformance.record --serve SETUP    keep one agent running, to try by hand
"""

import argparse
import fnmatch
import hmac
import json
import re
import secrets
import signal
import socket
import sys
import tempfile
import time
from functools import partial

import requests

from gate.clients.http import Response
from gate.model.turns import Turn
from gate.targets.contracts.choice import contract_for
from gate.targets.protocol import Message
from tests.conformance import live, recordings
from tests.conformance.setups import SETUPS

SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"


def record(setup):
    with live.running(setup) as url, requests.Session() as http:
        http.trust_env = False
        contract = contract_for(setup.protocol)()
        sessions = {case.name: _session(http, url + contract.path, contract, setup, case) for case in setup.cases}
    recordings.save(setup, json.loads(_without_this_machine(json.dumps(sessions))))


def _post(http, url, headers, body, more_headers):
    reply = http.post(url, json=body, headers=headers | more_headers, timeout=120)
    return Response(reply.status_code, reply.headers, reply.content.decode(), 0)


def _session(http, url, contract, setup, case):
    session_id, turns, seen = f"recorded-{secrets.token_hex(16)}", [], set()
    for turn in case.turns:
        trace_id, parent_id = f"{int(time.time()):08x}{secrets.token_hex(12)}", secrets.token_hex(8)
        headers = {
            SESSION_HEADER: session_id,
            "traceparent": f"00-{trace_id}-{parent_id}-01",
            "X-Amzn-Trace-Id": f"Root=1-{trace_id[:8]}-{trace_id[8:]};Parent={parent_id};Sampled=1",
            "baggage": f"session.id={session_id}",
            "Connection": "close",
        }
        request = {"prompt": setup.prompt(case, turn)}
        message = Message(session_id, request["prompt"], request, trace_id)
        reply = contract.send(message, partial(_post, http, url, headers))
        contract.read(Turn(prompt=message.prompt), message, reply, None)  # the next request builds on it
        spans = [span for span in _settled_spans(http, url, session_id) if span["spanId"] not in seen]
        seen |= {span["spanId"] for span in spans}
        turns.append(
            {
                "request": request,
                "trace_id": trace_id,
                "parent_id": parent_id,
                "status": reply.status,
                "content_type": reply.headers["Content-Type"],
                "body": reply.text,
                "spans": spans,
            }
        )
    return {"session_id": session_id, "turns": turns}


def _settled_spans(http, url, session_id):
    """What the tap serves once that stops changing: some spans end after the reply has gone."""
    request = {"agentcore_eval_tap": hmac.digest(live.TAP_KEY.encode(), session_id.encode(), "sha256").hex()}
    before = None
    while True:
        spans = http.post(url, json=request, headers={SESSION_HEADER: session_id}, timeout=120).json()["spans"]
        if spans == before:
            return spans
        before = spans
        time.sleep(0.15)


def _without_this_machine(text):
    text = re.sub(re.escape(str(live.ROOT)) + r"/\.venv-conformance/[\w-]+", "/venv", text)
    text = re.sub(re.escape(tempfile.gettempdir()) + r"/tmp\w+", "/app", text)
    for path, stand_in in ((live.HERE / "agents", "/app"), (live.ROOT, "/app"), (sys.base_prefix, "/python")):
        text = text.replace(str(path), stand_in)
    return text.replace(f'"{socket.gethostname()}"', '"host"')


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--serve", choices=SETUPS, metavar="SETUP")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the agent is stopped too
    if options.serve:
        with live.running(SETUPS[options.serve]) as url:
            print(f"AGENTCORE_EVAL_TAP_KEY={live.TAP_KEY} agentcore-eval run --agent-url {url}", flush=True)
            signal.pause()
    for pattern in options.patterns:
        for name in fnmatch.filter(SETUPS, pattern) or parser.error(f"{pattern} is none of {', '.join(SETUPS)}"):
            record(SETUPS[name])
            print(f"recorded {name}", flush=True)


if __name__ == "__main__":
    main()
