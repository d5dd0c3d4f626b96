"""The tap and stubs under A2A and AG-UI, with the real tap around an agent in this process."""

import json

import pytest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from gate.deploy import tap


def serve(shop, protocol):
    """Put a protocol in front of the shop's handler."""

    async def answer(request, prompt):
        async def receive():
            return {"type": "http.request", "body": json.dumps({"prompt": prompt}).encode()}

        return json.loads((await shop._invoke(Request(request.scope, receive))).body)["result"]

    async def a2a(request):
        body = await request.json()
        parts = [{"kind": "text", "text": await answer(request, body["params"]["message"]["parts"][0]["text"])}]
        message = {"kind": "message", "role": "agent", "parts": parts}
        return JSONResponse({"jsonrpc": "2.0", "id": body["id"], "result": message})

    async def agui(request):
        text = await answer(request, (await request.json())["messages"][-1]["content"])
        events = [{"type": "RUN_STARTED"}, {"type": "TEXT_MESSAGE_CHUNK", "delta": text}, {"type": "RUN_FINISHED"}]
        return Response("".join(f"data: {json.dumps(event)}\n\n" for event in events), media_type="text/event-stream")

    path, handler = {"a2a": ("/", a2a), "agui": ("/invocations", agui)}[protocol]
    shop.app = tap.Tap(Starlette(routes=[Route(path, handler, methods=["POST"])]))


@pytest.mark.parametrize("protocol", ["a2a", "agui"])
def test_stubs_answer_in_each_turn_and_only_in_their_own_scenario(shop, protocol):
    serve(shop, protocol)
    stubbed = {
        "turns": [{"prompt": "Refund 7", "contains": "Down"}, {"prompt": "Try 7 again", "contains": "Paid"}],
        "stubs": {"refund": [{"call": 1, "error": "Down"}, {"result": "Paid"}]},
    }
    report = shop.evaluate([stubbed, {"prompt": "Refund 8", "tool_called": "refund"}], protocol=protocol)
    assert (report.verdict, shop.refunded) == ("pass", ["8"])


@pytest.mark.parametrize("protocol", ["a2a", "agui"])
def test_no_prompt_is_sent_if_a_stub_is_not_confirmed(shop, protocol):
    serve(shop, protocol)
    report = shop.evaluate({"prompt": "Refund 7", "stubs": {"wipe": {"result": "Gone"}}}, protocol=protocol)
    assert (report.verdict, shop.prompts) == ("inconclusive", [])
