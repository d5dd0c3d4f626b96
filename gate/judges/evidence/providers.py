"""One request to a judge's model: Bedrock Converse, or an OpenAI-compatible endpoint."""

import json
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gate.clients.bundle import Clients
from gate.judges.evidence.question import SCHEMA
from gate.judges.evidence.rubric import Model
from gate.model.errors import BadInput, CallFailed, GateError, NotFound, Throttled, Transient, Unmeasurable
from gate.model.turns import Usage
from gate.model.values import Json, decoded, section

TIMEOUT = 300
MOST_CHARACTERS_A_TOKEN = 10  # English has about 4
CUT_OFF = "it was cut off (raise max_output_tokens)"
REFUSED = "the model refused, or a filter stopped it"
Messages = Sequence[tuple[str, str]]  # roles and texts


class Completion(NamedTuple):
    text: str
    tokens: Usage | None
    flaw: str | None = None  # why the text cannot be a whole answer


class Provider(Protocol):
    def prepare(self) -> None:
        """Find missing credentials before anything is spent."""

    def send(self, instructions: str, messages: Messages) -> Completion: ...


def provider_of(model: Model, clients: Clients) -> Provider:
    return (ChatCompletions if model.endpoint else Converse)(model, clients)


class Converse:
    def __init__(self, model: Model, clients: Clients) -> None:
        self._model, self._aws = model, clients.aws

    def prepare(self) -> None:
        self._aws.client("bedrock-runtime")
        self._aws.credentials()

    def send(self, instructions: str, messages: Messages) -> Completion:
        model, schema = self._model, {"name": "verdict", "schema": json.dumps(SCHEMA)}
        inference = {"maxTokens": model.max_output_tokens, "temperature": model.temperature}
        try:
            answer = self._aws.attempt(
                "bedrock-runtime",
                "converse",
                modelId=model.model,
                system=[{"text": instructions}],
                messages=[{"role": role, "content": [{"text": text}]} for role, text in messages],
                inferenceConfig={key: value for key, value in inference.items() if value is not None},
                outputConfig={"textFormat": {"type": "json_schema", "structure": {"jsonSchema": schema}}},
            )
        except NotFound as error:
            raise Unmeasurable(f"{error} Check that {model.model} is offered in this region.") from None
        except (Throttled, Transient):
            raise
        except CallFailed as error:
            remedy = f"Check that {model.model} is offered here, takes structured output and can read this much."
            raise CallFailed(f"{error.cause} {remedy}", detail=error.detail) from None
        blocks, usage = section(section(answer, "output"), "message").get("content", ()), section(answer, "usage")
        flaws = {"end_turn": None, "max_tokens": CUT_OFF, "guardrail_intervened": REFUSED, "content_filtered": REFUSED}
        return Completion(
            "".join(block.get("text", "") for block in blocks),
            _usage(usage.get("inputTokens"), usage.get("outputTokens")),
            flaws.get(answer.get("stopReason", ""), "the model did not end its turn"),
        )


class ChatCompletions:
    def __init__(self, model: Model, clients: Clients) -> None:
        self._model, self._clients = model, clients
        base, mark, query = str(model.endpoint).partition("?")
        self._url = f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"
        self._headers: dict[str, str] = {}

    def prepare(self) -> None:
        if self._model.api_key:
            key = self._clients.secrets.add(self._clients.vault.read(self._model.api_key))
            if not (key.isascii() and key.isprintable()):
                raise BadInput("The judge's api_key holds a line break or a character that is not ASCII. Set it again.")
            self._headers = {"Authorization": f"Bearer {key}"}

    def send(self, instructions: str, messages: Messages) -> Completion:
        model, said = self._model, [("system", instructions), *messages]
        answer = self._post(
            {
                "model": model.model,
                "messages": [{"role": role, "content": text} for role, text in said],
                "max_completion_tokens": model.max_output_tokens,
                "response_format": {
                    "type": "json_schema",
                    "json_schema": {"name": "verdict", "strict": True, "schema": SCHEMA},
                },
            }
            | ({} if model.temperature is None else {"temperature": model.temperature})
        )
        choices = answer.get("choices") if isinstance(answer, dict) else None
        if not isinstance(choices, list) or len(choices) != 1 or not isinstance(choices[0], dict):
            raise CallFailed("The judge's endpoint did not answer with one chat completion. Check its address.")
        message, usage = section(choices[0], "message"), section(answer, "usage")
        tokens = _usage(usage.get("prompt_tokens"), usage.get("completion_tokens"))
        sent = sum(len("".join(text.split())) for _, text in said)
        if tokens and 0 < tokens.input < sent / MOST_CHARACTERS_A_TOKEN:  # some servers drop what does not fit
            raise CallFailed("The judge's endpoint read only part of the question. Give it a larger context window.")
        flaws = {"stop": None, "length": CUT_OFF, "content_filter": REFUSED}
        flaw = flaws.get(str(choices[0].get("finish_reason")), "the model did not end its turn")
        content = message.get("content")
        return Completion(
            content if isinstance(content, str) else "", tokens, REFUSED if message.get("refusal") else flaw
        )

    def _post(self, body: Json) -> Json:
        from gate.clients.http import Caller, TooSlow

        try:
            answer = self._clients.http.send(self._url, body, Caller(), self._headers, TIMEOUT)
        except CallFailed as error:
            kind = CallFailed if isinstance(error, TooSlow) else Transient
            raise kind(f"The judge's endpoint did not answer: {error}.") from None
        if answer.status != 200:
            raise _failure(answer.status, answer.message)
        return decoded(answer.text)


def _failure(status: int, message: str) -> GateError:
    said = f"The judge's endpoint answered HTTP {status}."
    if status in (401, 403):
        return Unmeasurable(f"{said} Check the rubric's api_key.")
    if status == 404:
        return Unmeasurable(f"{said} Check the rubric's endpoint and model.")
    if status == 429:
        return (
            Unmeasurable(f"{said} Its account has no credit.") if "insufficient_quota" in message else Throttled(said)
        )
    return Transient(said) if status >= 500 else CallFailed(said, detail=message)


def _usage(read: Json, written: Json) -> Usage | None:
    return Usage(input=read, output=written) if isinstance(read, int) and isinstance(written, int) else None
