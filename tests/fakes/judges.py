"""A judge's model, behind Bedrock Converse and an OpenAI-compatible endpoint alike. It only follows a rule."""

import json
import time
from dataclasses import dataclass

from tests.fakes.server import Response, aws_error

CONVERSE, COMPLETIONS = "/model/(.*)/converse", "/v1/chat/completions"


@dataclass
class Asked:
    rules: dict  # the assertion, as the judge was told it
    contents: dict
    instructions: str
    retry: str | None  # why the last answer was discarded
    text: str  # the contents, as they were sent

    def verdict(self, status="PASS", quote=None, pointer=None, reason="Because."):
        first, text = next(iter(self.contents["evidence"].items()))
        evidence = [{"pointer": pointer or first, "quote": str(text) if quote is None else quote}]
        return {"id": self.rules["id"], "evidence": evidence, "reason": reason, "status": status}


@dataclass
class Stopped:
    """An answer that ends in another way than the model's own choice."""

    content: object
    converse: str
    completions: str


def failing_on(*phrases):
    def rule(asked):
        for pointer, text in asked.contents["evidence"].items():
            for phrase in phrases:
                if phrase in str(text):
                    return asked.verdict("FAIL", phrase, pointer)
        return asked.verdict()

    return rule


class Judges:
    def __init__(self, server):
        self.rule = failing_on("two bases")
        self.asked, self.seconds = [], 0
        self.refuses = ()  # the fields that the model answers with a validation error
        self.endpoint = f"{server.url}/v1"
        server.on(CONVERSE, self._converse)
        server.on(COMPLETIONS, self._complete)

    def in_turn(self, *rules):
        """One rule for each call, and the last for all that follow."""
        left = list(rules)
        self.rule = lambda asked: (left.pop(0) if len(left) > 1 else left[0])(asked)

    def _answer(self, instructions, messages):
        rules = json.loads(instructions.rpartition("\n\n")[2])
        self.asked.append(
            asked := Asked(rules, json.loads(messages[0]), instructions, (messages[2:] or [None])[0], messages[0])
        )
        time.sleep(self.seconds)
        answer = self.rule(asked)
        if isinstance(answer, Response):
            return answer, None
        stopped = answer if isinstance(answer, Stopped) else Stopped(answer, "end_turn", "stop")
        return stopped.content if isinstance(stopped.content, str) else json.dumps(stopped.content), stopped

    def _converse(self, call, _model):
        body = call.body
        if refusal := self._refusal(body | body["inferenceConfig"] | body.get("toolConfig", {})):
            return refusal
        text, stopped = self._answer(body["system"][0]["text"], [m["content"][0]["text"] for m in body["messages"]])
        if not stopped:
            return text
        block, reason = {"text": text}, stopped.converse
        if "toolChoice" in body.get("toolConfig", {}):
            block, reason = {"toolUse": {"toolUseId": "t", "name": "verdict", "input": json.loads(text)}}, "tool_use"
        return {
            "output": {"message": {"role": "assistant", "content": [block]}},
            "stopReason": reason,
            "usage": {"inputTokens": len(call.raw) // 4, "outputTokens": 40, "totalTokens": len(call.raw) // 4 + 40},
        }

    def _refusal(self, fields):
        refused = [name for name in self.refuses if name in fields]
        return refused and aws_error(400, "ValidationException", f"This model doesn't support {refused[0]}.")

    def _complete(self, call):
        if refusal := self._refusal(call.body):
            return refusal
        instructions, *messages = (message["content"] for message in call.body["messages"])
        text, stopped = self._answer(instructions, messages)
        if not stopped:
            return text
        return {
            "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": stopped.completions}],
            "usage": {"prompt_tokens": len(call.raw) // 4, "completion_tokens": 40},
        }
