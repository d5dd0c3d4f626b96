"""A managed harness and managed datasets. Every request and event is checked against botocore's models."""

import json
import struct
import zlib
from functools import cache

import botocore.session
from botocore.validate import validate_parameters

from tests.fakes.cloud import SESSION
from tests.fakes.server import Response, aws_error
from tests.fakes.spans import StrandsTurn

_PREFIX = "arn:aws:bedrock-agentcore:eu-west-1:111122223333:"
HARNESS_ID, HOST_ID, DATASET_ID = "helper-0123456789", "harness_helper-AbCdE12345", "shop_smoke-0123456789"
HARNESS_ARN, DATASET_ARN = f"{_PREFIX}harness/{HARNESS_ID}", f"{_PREFIX}dataset/{DATASET_ID}"
HOST_GROUP = f"/aws/bedrock-agentcore/runtimes/{HOST_ID}-DEFAULT"
INVOKE_HARNESS = "/harnesses/invoke"
TOOLS = [{"type": "inline_function", "name": "approve"}, {"type": "remote_mcp", "name": "shop"}]


@cache
def invoke_harness():
    return botocore.session.Session().get_service_model("bedrock-agentcore").operation_model("InvokeHarness")


def frame(event):
    """One event, as an AWS event stream carries it."""
    validate_parameters(event, invoke_harness().output_shape.members["stream"])
    ((name, content),) = event.items()
    kind = "exception" if name.endswith(("Exception", "Error")) else "event"
    named = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f"!B{len(key)}sBH{len(text)}s", len(key), key.encode(), 7, len(text), text.encode())
        for key, text in named.items()
    )
    payload = json.dumps(content).encode()
    prelude = struct.pack("!II", len(headers) + len(payload) + 16, len(headers))
    message = prelude + struct.pack("!I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack("!I", zlib.crc32(message))


def stream(body):
    return Response(body, headers={"Content-Type": "application/vnd.amazon.eventstream"})


def frames(events):
    return b"".join(map(frame, events))


def _block(kind, **content):
    return {f"contentBlock{kind}": {"contentBlockIndex": 0, **content}}


def says(text, stop="end_turn"):
    pieces = [_block("Delta", delta={"text": text[at : at + 5]}) for at in range(0, len(text), 5)]
    usage = {"usage": {"inputTokens": 9, "outputTokens": 3, "totalTokens": 12}, "metrics": {"latencyMs": 40}}
    start = {"messageStart": {"role": "assistant"}}
    return [start, *pieces, _block("Stop"), {"messageStop": {"stopReason": stop}}, {"metadata": usage}]


def calls(tool, saying="", **arguments):
    *words, _, stop, usage = says(saying, "tool_use")
    start = _block("Start", start={"toolUse": {"toolUseId": f"use-{tool}", "name": tool}})
    text = json.dumps(arguments)
    pieces = [_block("Delta", delta={"toolUse": {"input": piece}}) for piece in (text[:1], text[1:])]
    return [*words, start, *pieces, _block("Stop"), stop, usage]


def returns(tool, text):
    return [
        {"messageStart": {"role": "user"}},
        _block("Start", start={"toolResult": {"toolUseId": f"use-{tool}", "status": "success"}}),
        _block("Delta", delta={"toolResult": [{"text": text}]}),
        _block("Stop"),
        {"messageStop": {"stopReason": "tool_result"}},
    ]


class Harness:
    """Answers as the cloud's scripts say, unless `replies` holds bodies to send in turn."""

    def __init__(self, cloud):
        self._cloud, self.replies = cloud, []
        self.described = {
            "status": "READY",
            "harnessVersion": "2",
            "tools": TOOLS,
            "model": {"bedrockModelConfig": {"modelId": "deployed-model", "temperature": 0.2}},
            "environment": {"agentCoreRuntimeEnvironment": {"agentRuntimeArn": f"{_PREFIX}runtime/{HOST_ID}"}},
        }
        self.endpoint = {"status": "READY", "liveVersion": "2"}
        cloud.logs.groups[HOST_GROUP] = []
        cloud.on(r"/harnesses/\w+-\w+", aws_error(404, "ResourceNotFoundException"))
        cloud.on(f"/harnesses/{HARNESS_ID}", lambda _: {"harness": self.described})
        cloud.on(f"/harnesses/{HARNESS_ID}/endpoints/DEFAULT", lambda _: {"endpoint": self.endpoint})
        cloud.on(INVOKE_HARNESS, self._invoke)

    @property
    def requests(self):
        return [call.body for call in self._cloud.received(INVOKE_HARNESS)]

    def _invoke(self, call):
        session = call.headers[SESSION]
        validate_parameters(call.body | call.query | {"runtimeSessionId": session}, invoke_harness().input_shape)
        if self.replies:
            return stream(self.replies.pop(0))
        prompt = call.body["messages"][-1]["content"][0]["text"]
        script = self._cloud.scripts[prompt]
        turn = StrandsTurn(session, prompt, script.reply, script.uses, trace_id=call.headers["traceparent"][3:35])
        self._cloud.turns[session].append(turn)
        for document in turn.documents:
            self._cloud.logs.put(HOST_GROUP, document, 0)
        return stream(frames([*calls("look", "Let me see."), *returns("look", "Found it."), *says(script.reply)]))


class Datasets:
    """One managed dataset, which gives two examples to a page."""

    def __init__(self, cloud):
        self.versions, self.status = {}, "ACTIVE"
        cloud.on("/datasets/.*", aws_error(404, "ResourceNotFoundException"))
        cloud.on(f"/datasets/{DATASET_ID}", self._describe)
        cloud.on(f"/datasets/{DATASET_ID}/examples/list", self._list)

    def _describe(self, call):
        return {"status": self.status} if call.query.get("datasetVersion", "DRAFT") in self.versions else None

    def _list(self, call):
        if (examples := self.versions.get(call.body.get("datasetVersion", "DRAFT"))) is None:
            return None
        start = int(call.body.get("nextToken", 0))
        page = [{"exampleId": f"example-{at}"} | each for at, each in enumerate(examples)][start : start + 2]
        return {"examples": page} | ({"nextToken": str(start + 2)} if start + 2 < len(examples) else {})


def write_cli_project(folder, *, runtimes=(), harness=False, targets=("default",)):
    """The files of a project that the AgentCore CLI has deployed. `runtimes` holds names, protocols and ARNs."""
    project = {
        "runtimes": [{"name": name, "protocol": protocol} for name, protocol, _ in runtimes],
        "harnesses": [{"name": "helper", "path": "app/helper"}] * harness,
        "datasets": [{"name": "smoke", "config": {"managed": {"location": "datasets/smoke.jsonl"}}}],
    }
    deployed = {
        "runtimes": {name: {"runtimeArn": arn} for name, _, arn in runtimes},
        "harnesses": {"helper": {"harnessArn": HARNESS_ARN, "agentRuntimeArn": f"{_PREFIX}runtime/{HOST_ID}"}},
        "evaluators": {"tone": {"evaluatorId": "shop_tone-0123456789"}},
        "datasets": {"smoke": {"datasetId": DATASET_ID}},
    } | ({} if harness else {"harnesses": {}})
    others = json.loads(json.dumps(deployed).replace("0123456789", "9999999999"))
    state = {"targets": {name: {"resources": deployed if name == "default" else others} for name in targets}}
    files = {
        "agentcore/agentcore.json": json.dumps(project),
        "agentcore/.cli/deployed-state.json": json.dumps(state),
        "agentcore/datasets/smoke.jsonl": '{"scenario_id": "local", "turns": [{"input": "tea?"}]}\n',
        "app/helper/system-prompt.md": "Be brief.\n",
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
