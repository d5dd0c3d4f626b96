"""A scripted model for simulated users, behind Bedrock Converse and an OpenAI-compatible endpoint alike."""

import json
from dataclasses import dataclass

from gate.conversation.simulator import INSTRUCTIONS
from tests.fakes.server import Response

PROFILE = {"goal": "Cancel order 7", "context": "The postcode is AB1 2CD", "traits": {"mood": "hurried"}}
OPENING = "Cancel my order."
DONE = {"message": None, "done": True}
FILTERED = object()  # an answer that a content filter stopped
TOKENS = 5010  # for each answer


def scenario(**keys):
    return {"scenario_id": "cancel", "input": OPENING, "actor_profile": PROFILE} | keys


def says(message, done=False):
    return {"message": message, "done": done}


@dataclass
class Asked:
    instructions: str
    messages: list  # roles and texts

    def _values(self, role, key):
        return [json.loads(text)[key] for who, text in self.messages[1:] if who == role]

    @property
    def own_messages(self):
        return self._values("assistant", "message")

    @property
    def replies(self):
        return self._values("user", "agent_said")


class ScriptedSimulator:
    def __init__(self, server):
        self.asked, self.rule = [], lambda asked: DONE
        self.inputs = {"model": "actor", "model_endpoint": f"{server.url}/v1"}
        server.on("/model/.*/converse", self._converse)
        server.on("/v1/chat/completions", self._complete)

    def answers(self, *answers):
        """One answer for each request, and the last for all that follow."""
        left = list(answers)
        self.rule = lambda asked: left.pop(0) if len(left) > 1 else left[0]

    def follows(self, *messages):
        """These messages after the opening of every conversation, and then it is done."""
        script = [*map(says, messages), DONE]
        self.rule = lambda asked: script[len(asked.replies) - 1]

    def _answer(self, instructions, messages):
        if not instructions.startswith(INSTRUCTIONS):  # the local judge uses the same model
            return Response({}, 400), ""
        self.asked.append(asked := Asked(instructions, messages))
        answer = self.rule(asked)
        return answer, answer if isinstance(answer, str) else json.dumps(
            DONE if answer is FILTERED else answer, default=str
        )

    def _converse(self, call):
        messages = [(message["role"], message["content"][0]["text"]) for message in call.body["messages"]]
        assert [role for role, _ in messages] == ["user", *["assistant", "user"] * (len(messages) // 2)]
        answer, text = self._answer(call.body["system"][0]["text"], messages)
        if isinstance(answer, Response):
            return answer
        return {
            "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
            "stopReason": "content_filtered" if answer is FILTERED else "end_turn",
            "usage": {"inputTokens": TOKENS - 10, "outputTokens": 10, "totalTokens": TOKENS},
        }

    def _complete(self, call):
        (_, instructions), *messages = ((message["role"], message["content"]) for message in call.body["messages"])
        answer, text = self._answer(instructions, messages)
        if isinstance(answer, Response):
            return answer
        reason = "content_filter" if answer is FILTERED else "stop"
        return {
            "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": reason}],
            "usage": {"prompt_tokens": TOKENS - 10, "completion_tokens": 10},
        }
