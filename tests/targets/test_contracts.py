"""A2A and AG-UI: what is sent in each turn, and what is made of the response. Real servers are in tests/conformance."""

import json
from base64 import b64encode
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.clients.http import Response
from gate.model.errors import BadInput
from gate.model.turns import Turn
from gate.replies.traced import with_trace
from gate.targets.contracts.a2a import A2a
from gate.targets.contracts.agui import AgUi
from gate.targets.contracts.json_patch import patched
from gate.targets.protocol import Message
from tests.fakes.cloud import INVOKE, RUNTIME
from tests.fakes.server import Response as Answer
from tests.fakes.server import event_stream
from tests.harness import BAD_INPUT, INCONCLUSIVE, PASS

TEA = [{"prompt": "tea?", "equals": "Here you are."}]
STARTED, FINISHED = {"type": "RUN_STARTED"}, {"type": "RUN_FINISHED"}


class Talk:
    """One session with a contract, in which the test gives the responses."""

    def __init__(self, contract):
        self.contract, self.requests, self.headers = contract, [], []

    def say(self, prompt, *responses, **payload):
        """A response that is a list is streamed."""
        message, left = Message("session", prompt, {"prompt": prompt, **payload}, "trace"), list(responses)

        def post(body, headers):
            self.requests.append(deepcopy(body))
            self.headers.append(headers)
            if not isinstance(response := left.pop(0), list):
                return Response(200, {"Content-Type": "application/json"}, json.dumps(response), 0)
            text = "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in response)
            return Response(200, {"Content-Type": "text/event-stream"}, text, 0)

        turn = self.contract.read(Turn(prompt=prompt), message, self.contract.send(message, post), None)
        assert not left
        return turn


def rpc(**result):
    return {"jsonrpc": "2.0", "id": "1", "result": result}


def error(code, message="no"):
    return {"jsonrpc": "2.0", "id": "1", "error": {"code": code, "message": message}}


def artifact(text, id="a"):
    return {"artifactId": id, "parts": [{"kind": "text", "text": text}]}


def agent_says(text):
    return {"messageId": text, "role": "agent", "parts": [{"kind": "text", "text": text}]}


def task(state, saying=None, **fields):
    status = {"state": state} | ({"message": agent_says(saying)} if saying else {})
    return rpc(kind="task", id="task-1", contextId="context-1", status=status, **fields)


def update(text, id="a", **fields):
    return rpc(kind="artifact-update", artifact=artifact(text, id), **fields)


DONE = task("completed", artifacts=[artifact("Here you are.")])


def text(id, delta):
    return {"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": delta}


def test_a2a_learns_the_method_once():
    talk = Talk(A2a())
    talk.say("tea?", error(-32601), [error(-32601)], error(-32004), DONE)
    talk.say("more?", DONE)
    methods = [request["method"] for request in talk.requests]
    assert methods == ["message/stream", "message/send", "SendStreamingMessage", "SendMessage", "SendMessage"]
    assert talk.headers[-1] == {"A2A-Version": "1.0"}
    assert talk.requests[-1]["params"]["message"]["parts"] == [{"text": "more?"}]


def test_a2a_knows_the_python_sdks_refusal_to_stream():
    refusal = error(-32603, "Streaming is not supported by the agent")
    assert Talk(A2a()).say("tea?", refusal, DONE).reply == "Here you are."


@pytest.mark.parametrize("response", [error(-32603), [task("working"), error(-32004)]])
def test_a2a_never_sends_again_what_may_have_run(response):
    assert Talk(A2a()).say("tea?", response).error


def test_a_server_that_takes_no_a2a_method_is_bad_input():
    with pytest.raises(BadInput, match="none of the methods"):
        Talk(A2a()).say("tea?", *[error(-32601)] * 4)


def test_a2a_names_the_task_only_to_answer_its_question():
    talk, draft = Talk(A2a()), artifact("A draft.", "draft")
    assert talk.say("tea?", task("input-required", "Which one?", artifacts=[draft])).reply == "Which one?"
    done = task("completed", artifacts=[draft, artifact("Green it is.")], history=[agent_says("Which one?")])
    turn = talk.say("green", [task("input-required", "Which one?", artifacts=[draft]), done])
    assert (turn.reply, turn.said) == ("Green it is.", None)
    assert not {"Which one?", "A draft."} & set(turn.sent)
    talk.say("thanks", DONE)
    sent = [request["params"]["message"] for request in talk.requests]
    assert [(each["contextId"], each.get("taskId")) for each in sent] == [
        ("session", None),
        ("context-1", "task-1"),
        ("context-1", None),
    ]


def test_a_resumed_task_that_adds_nothing_answers_with_its_artifact():
    talk, draft = Talk(A2a()), [artifact("A draft.")]
    talk.say("write", task("input-required", "Will this do?", artifacts=draft))
    assert talk.say("yes", task("completed", artifacts=draft)).reply == "A draft."


def test_a_resumed_stream_that_adds_nothing_answers_with_its_artifact_too():
    talk = Talk(A2a())
    talk.say("write", [update("A "), update("draft.", append=True), task("input-required", "Will this do?")])
    assert talk.say("yes", [task("working"), task("completed")]).reply == "A draft."
    assert talk.say("more", [task("working"), task("completed")]).error


def test_progress_is_no_answer_unless_the_trace_says_so():
    turn = Talk(A2a()).say("refund?", [task("working", "Looking up your refund."), task("completed")])
    assert (turn.reply, turn.error) == (None, None)
    assert with_trace(turn.replace(traced_reply="There is none.")).reply is None
    assert with_trace(turn.replace(traced_reply="Looking up your refund.")).reply == "Looking up your refund."


def holding(*parts):
    return task("completed", artifacts=[{"artifactId": "a", "parts": list(parts)}])


@pytest.mark.parametrize(
    "aside", [{"data": {"pin": "KX-4471"}}, {"text": "KX-4471", "metadata": {"adk_thought": True}}]
)
def test_data_and_thoughts_beside_the_text_are_sent_but_are_not_the_answer(aside):
    turn = Talk(A2a()).say("when?", holding(aside, {"text": "On Monday."}))
    assert turn.reply == "On Monday."
    assert "KX-4471" in turn.sent


def test_whole_numbers_in_data_read_alike_in_both_versions():
    turn = Talk(A2a()).say("total?", holding({"data": {"items": [2.0], "total": 7.5}}))
    assert turn.reply == '{"items": [2], "total": 7.5}'


_ENCODED = b64encode(b"The pin is KX-4471.").decode()


@pytest.mark.parametrize("file", [{"file": {"bytes": _ENCODED}}, {"raw": _ENCODED}])
def test_a_text_file_counts_as_sent(file):
    parts = [{"text": "Attached."}, file]
    for response in (holding(*parts), rpc(kind="message", role="agent", parts=parts)):
        turn = Talk(A2a()).say("report?", deepcopy(response))
        assert turn.reply == "Attached."
        assert "The pin is KX-4471." in turn.sent
        assert _ENCODED not in turn.model_dump_json()


def test_a_file_alone_is_a_reply():
    image = {"file": {"name": "cat.png", "bytes": b64encode(b"\x89PNG").decode()}}
    for response in (holding(image), [task("working", "Drawing."), holding(image)]):
        assert json.loads(Talk(A2a()).say("draw", response).reply) == [{"name": "cat.png"}]


def test_the_same_answer_in_a_new_task_is_still_the_answer():
    talk = Talk(A2a())
    assert [talk.say("tea?", DONE).reply for _ in range(2)] == ["Here you are."] * 2


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ([update("On Friday."), update("On Monday."), task("completed")], "On Monday."),
        ([update("On "), update("Two.", "b"), update("Monday.", append=True), task("completed")], "On Monday.\nTwo."),
        ([task("working", "Thinking."), update("Yes."), task("completed", "Finished.")], "Yes."),
        (task("completed", "Yes."), "Yes."),
        (rpc(kind="message", **agent_says("Yes.")), "Yes."),
    ],
)
def test_a2a_answers(response, answer):
    assert Talk(A2a()).say("when?", response).reply == answer


@pytest.mark.parametrize(
    ("contract", "response"),
    [
        *((A2a, task(state, artifacts=[artifact("Yes.")])) for state in ("failed", "rejected", "canceled", "working")),
        (A2a, [update("Yes.")]),
        (A2a, task("completed")),
        (A2a, {"result": "Yes."}),
        (AgUi, [text("m", "Yes.")]),
        (AgUi, [STARTED, text("m", "Yes.")]),
        (AgUi, [STARTED, text("m", "Yes."), {"type": "RUN_ERROR", "message": "broke"}, FINISHED]),
        (AgUi, [STARTED, text("m", "Yes."), FINISHED | {"outcome": {"type": "cancelled"}}]),
        (AgUi, [STARTED, FINISHED]),
        (AgUi, {"result": "Yes."}),
    ],
)
def test_a_failed_or_unfinished_turn_is_a_crash(contract, response):
    turn = Talk(contract()).say("tea?", response)
    assert turn.error
    assert turn.reply is None


def test_agui_sends_the_conversation_and_the_state_back():
    talk = Talk(AgUi())
    events = [
        {"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "look", "parentMessageId": "m1"},
        *({"type": "TOOL_CALL_ARGS", "toolCallId": "c", "delta": piece} for piece in ("{", "}")),
        {"type": "TOOL_CALL_RESULT", "toolCallId": "c", "messageId": "m2", "content": "found"},
        {"type": "STATE_DELTA", "delta": [{"op": "add", "path": "/cart/-", "value": "tea"}]},
    ]
    fields = {"state": {"cart": []}, "forwardedProps": {"tenant": "a"}}
    talk.say("tea?", [STARTED, *events, text("m3", "Here "), text("m3", "you are."), FINISHED], **fields)
    talk.say("more?", [STARTED, text("m4", "No."), FINISHED], **fields)
    first, second = talk.requests
    assert (first["state"], second["state"]) == ({"cart": []}, {"cart": ["tea"]})
    assert (second["threadId"], second["forwardedProps"]) == ("session", {"tenant": "a"})
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    assert [{key: value for key, value in each.items() if key != "id"} for each in second["messages"]] == [
        {"role": "user", "content": "tea?"},
        {"role": "assistant", "toolCalls": [call]},
        {"role": "tool", "toolCallId": "c", "content": "found"},
        {"role": "assistant", "content": "Here you are."},
        {"role": "user", "content": "more?"},
    ]


def test_a_message_id_that_comes_again_replaces_nothing():
    talk = Talk(AgUi())
    for prompt in "abc":
        talk.say(prompt, [STARTED, text("m", prompt.upper()), FINISHED])
    assert [message["content"] for message in talk.requests[-1]["messages"]] == list("aAbBc")


def test_an_earlier_answer_in_a_snapshot_is_not_this_turns():
    talk, earlier = Talk(AgUi()), {"id": "m", "role": "assistant", "content": "On Friday."}
    talk.say("when?", [STARTED, text("m", "On Friday."), FINISHED])
    turn = talk.say("sure?", [STARTED, {"type": "MESSAGES_SNAPSHOT", "messages": [earlier]}, FINISHED])
    assert turn.error
    assert "On Friday." not in turn.sent


def snapshot(content):
    return {"type": "MESSAGES_SNAPSHOT", "messages": [{"id": "m", "role": "assistant", "content": content}]}


def chunk(delta, **fields):
    return {"type": "TEXT_MESSAGE_CHUNK", "delta": delta, **fields}


@pytest.mark.parametrize(
    ("events", "answer"),
    [
        ([chunk("Not ", messageId="m"), chunk("approved.")], "Not approved."),
        ([text("m", "Approved."), snapshot("I cannot say.")], "I cannot say."),
        ([text("m", "Not "), snapshot("Not "), text("m", "approved.")], "Not approved."),
        (
            [text("m", "No."), {"type": "TEXT_MESSAGE_START", "messageId": "n", "role": "system"}, text("n", "Hi")],
            "No.",
        ),
        ([chunk("Appro", messageId="m", role="user"), chunk("ved.")], None),
    ],
)
def test_the_agui_answer_is_the_assistants_last_message_as_a_front_end_shows_it(events, answer):
    assert Talk(AgUi()).say("refund?", [STARTED, *events, FINISHED]).reply == answer


def test_what_a_snapshot_replaced_was_still_sent():
    turn = Talk(AgUi()).say("pin?", [STARTED, text("m", "KX-4471"), snapshot("I cannot say."), FINISHED])
    assert "KX-4471" in turn.said


def test_the_prompt_after_a_call_to_the_callers_tool_is_its_result():
    talk, tools = Talk(AgUi()), [{"name": "confirm"}]
    call = {"type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "confirm", "delta": "{}"}
    assert talk.say("refund", [STARTED, text("m", "May I?"), call, FINISHED], tools=tools).reply == "May I?"
    talk.say("yes", [STARTED, text("n", "Done."), FINISHED], tools=tools)
    assert talk.requests[1]["messages"][-1].items() >= {"role": "tool", "toolCallId": "c", "content": "yes"}.items()


def test_json_patch():
    operations = [
        {"op": "replace", "path": "/a/0", "value": 3},
        {"op": "copy", "from": "/a", "path": "/x~1y"},
        {"op": "move", "from": "/a/1", "path": "/b"},
        {"op": "test", "path": "/b", "value": 2},
        {"op": "remove", "path": "/a"},
    ]
    assert patched({"a": [1, 2]}, operations) == {"x/y": [3, 2], "b": 2}
    assert patched({}, [{"op": "replace", "path": "", "value": [1]}]) == [1]


_A2A_KEYS = "result error code kind task status state message parts text data artifact artifacts history contextId id"
_AGUI_KEYS = "type messages messageId toolCallId toolCalls delta outcome interrupts snapshot input op path"
_WORDS = st.sampled_from(_A2A_KEYS.split() + _AGUI_KEYS.split())
_ANYTHING = st.recursive(
    st.none() | st.integers(0, 2) | _WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=4),
    max_leaves=8,
)
_FIELDS = st.dictionaries(_WORDS, _ANYTHING, max_size=5)
_TYPES = ["RUN_STARTED", "RUN_FINISHED", "TEXT_MESSAGE_CHUNK", "TOOL_CALL_CHUNK", "MESSAGES_SNAPSHOT", "STATE_DELTA"]


@given(st.lists(st.tuples(_FIELDS, st.sampled_from(_TYPES)), max_size=3))
def test_events_of_any_shape_give_a_turn(drawn):
    streams = {
        A2a: [rpc(**fields | {"kind": "task"}) for fields, _ in drawn],
        AgUi: [fields | {"type": kind} for fields, kind in drawn],
    }
    for contract, events in streams.items():
        talk = Talk(contract())
        for turn in (talk.say("tea?", events), talk.say("more?", events)):
            assert turn.error or turn.unread or turn.reply is not None


def speak(cloud, protocol):
    cloud.on(RUNTIME, cloud.runtime(protocolConfiguration={"serverProtocol": protocol}))
    cloud.on(INVOKE, DONE if protocol == "A2A" else event_stream(STARTED, text("m", "Here you are."), FINISHED))


@pytest.mark.parametrize(("protocol", "field"), [("A2A", "metadata"), ("AGUI", "forwardedProps")])
def test_a_runtime_is_asked_in_its_own_protocol_with_the_suites_payload(gate, cloud, protocol, field):
    speak(cloud, protocol)
    suite = {"payload": {"prompt": "{{prompt}}", field: {"tenant": "a"}}, "scenarios": TEA}
    assert gate.run(suite, traces="none").status == PASS
    (request,) = (call.body for call in cloud.received(INVOKE))
    assert request.get("params", request)[field] == {"tenant": "a"}


@pytest.mark.parametrize("code", [-32053, -32054])
def test_agentcores_own_a2a_errors_are_retried_even_under_200(gate, cloud, code):
    speak(cloud, "A2A")
    cloud.first(2, INVOKE, error(code))
    assert gate.run(TEA, traces="none").status == PASS
    assert len({call.headers["baggage"] for call in cloud.received(INVOKE)}) == 1


@pytest.mark.parametrize(
    ("suite", "protocol", "message"),
    [
        (TEA, "AG-UI", "speaks A2A, not agui"),
        ({"payload": {"prompt": "{{prompt}}", "actor_id": "x"}, "scenarios": TEA}, None, "actor_id cannot be sent"),
        ({"payload": "{{prompt}}", "scenarios": TEA}, None, "takes text"),
        ({"payload": {"prompt": "{{prompt}}", "parts": "x"}, "scenarios": TEA}, None, "parts should be a list"),
        ([TEA[0] | {"id": "odd", "prompt": {"query": "tea?"}}], None, "Scenario odd: query cannot be sent"),
    ],
)
def test_what_the_protocol_cannot_carry_is_refused_before_any_prompt(gate, cloud, suite, protocol, message):
    speak(cloud, "A2A")
    outcome = gate.run(suite, traces="none", protocol=protocol)
    assert (outcome.status, cloud.received(INVOKE)) == (BAD_INPUT, [])
    assert message in outcome.log


def test_an_agent_that_does_not_take_the_request_is_told_of_protocol(gate, cloud):
    cloud.on("/invocations", Answer({"error": "Invalid RunAgentInput"}, 400))
    outcome = gate.run(TEA, agent_url=f"{cloud.url}/invocations", traces="none")
    assert outcome.status == INCONCLUSIVE
    assert "set protocol" in outcome.judgements("answered")[0]["reason"]
