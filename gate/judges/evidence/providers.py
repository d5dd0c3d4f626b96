"""One request to a judge's model: Bedrock Converse, or an OpenAI-compatible endpoint."""

import json
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from gate.clients.bundle import Clients
from gate.judges.evidence.question import SCHEMA
from gate.judges.evidence.rubric import Model
from gate.model.errors import BadInput, CallFailed, GateError, NotFound, Throttled, Transient, Unmeasurable
from gate.model.turns import Usage
from gate.model.values import Document, Json, decoded, section

TIMEOUT = 300
MOST_CHARACTERS_A_TOKEN = 10  # English has about 4
CUT_OFF = "it was cut off (raise max_output_tokens)"
REFUSED = "the model refused, or a filter stopped it"
INVALID_REQUEST = ("ValidationException", "HTTP 400")
_OUTPUT_SCHEMA = {"jsonSchema": {"name": "verdict", "schema": json.dumps(SCHEMA)}}
_TOOL = {"toolSpec": {"name": "verdict", "description": "Give your verdict.", "inputSchema": {"json": SCHEMA}}}
_CONVERSE_FORMATS: tuple[Document, ...] = (
    {"outputConfig": {"textFormat": {"type": "json_schema", "structure": _OUTPUT_SCHEMA}}},
    {"toolConfig": {"tools": [_TOOL], "toolChoice": {"tool": {"name": "verdict"}}}},
    {"toolConfig": {"tools": [_TOOL]}},  # some models take a tool, and cannot be made to call it
)
_COMPLETIONS_FORMAT = {
    "response_format": {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": SCHEMA}}
}
_CONVERSE_FLAWS = {
    "end_turn": None,
    "tool_use": None,
    "max_tokens": CUT_OFF,
    "guardrail_intervened": REFUSED,
    "content_filtered": REFUSED,
}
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


class Fallbacks:
    """The ways to put a request to one model, best first. Once the model has taken one, no other is tried.

    A provider does not say in a fixed form which setting it refuses, and a refused request costs nothing.
    """

    def __init__(self, model: Model, clients: Clients, formats: Sequence[Document]) -> None:
        self._model, self._clients = model, clients
        temperatures = dict.fromkeys([model.temperature, None])
        self._ways = [(temperature, form) for temperature in temperatures for form in formats]
        self._lock = threading.Lock()

    def send(self, request: Callable[[float | None, Document], Json]) -> Json:
        """`request` takes a temperature, and the fields that ask for JSON."""
        refusals = []
        for way in self._ways:
            try:
                answer = request(*way)
            except CallFailed as error:
                if error.code not in INVALID_REQUEST:
                    raise
                refusals.append(error)
            else:
                self._keep(way)
                return answer
        details = dict.fromkeys(refusal.detail for refusal in refusals)
        raise CallFailed(refusals[0].cause, detail=" ".join(details))

    def _keep(self, way: tuple[float | None, Document]) -> None:
        with self._lock:
            if len(self._ways) > 1 and way[0] != self._model.temperature:
                self._clients.console.warn(f"{self._model.model} refuses the rubric's temperature, so it uses its own.")
            self._ways = [way]


class Converse:
    """A model on Amazon Bedrock."""

    def __init__(self, model: Model, clients: Clients) -> None:
        self._model, self._aws = model, clients.aws
        self._fallbacks = Fallbacks(model, clients, _CONVERSE_FORMATS)

    def prepare(self) -> None:
        self._aws.client("bedrock-runtime")
        self._aws.credentials()

    def send(self, instructions: str, messages: Messages) -> Completion:
        model = self._model

        def request(temperature: float | None, json_format: Document) -> Document:
            return self._aws.attempt(
                "bedrock-runtime",
                "converse",
                modelId=model.model,
                system=[{"text": instructions}],
                messages=[{"role": role, "content": [{"text": text}]} for role, text in messages],
                inferenceConfig={"maxTokens": model.max_output_tokens} | _setting(temperature),
                **json_format,
            )

        try:
            answer = self._fallbacks.send(request)
        except NotFound as error:
            raise Unmeasurable(
                f"{error} Check that {model.model} is offered in this region. Bedrock closes a Legacy model to "
                "accounts that have not used it lately: if this is one, name a current model as the judge and admit it."
            ) from None
        except (Throttled, Transient):
            raise
        except CallFailed as error:
            remedy = f"Check that {model.model} is offered here, takes a schema or a tool, and can read this much."
            raise CallFailed(f"{error.cause} {remedy}", detail=error.detail) from None
        blocks, usage = section(section(answer, "output"), "message").get("content", ()), section(answer, "usage")
        verdicts = [block["toolUse"].get("input") for block in blocks if "toolUse" in block]
        return Completion(
            json.dumps(verdicts, ensure_ascii=False) if verdicts else "".join(b.get("text", "") for b in blocks),
            _usage(usage.get("inputTokens"), usage.get("outputTokens")),
            _CONVERSE_FLAWS.get(answer.get("stopReason", ""), "the model did not end its turn"),
        )


class ChatCompletions:
    def __init__(self, model: Model, clients: Clients) -> None:
        self._model, self._clients = model, clients
        base, mark, query = str(model.endpoint).partition("?")
        self._url = f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"
        self._headers: dict[str, str] = {}
        self._fallbacks = Fallbacks(model, clients, [_COMPLETIONS_FORMAT])

    def prepare(self) -> None:
        if self._model.api_key:
            key = self._clients.secrets.add(self._clients.vault.read(self._model.api_key))
            if not (key.isascii() and key.isprintable()):
                raise BadInput("The judge's api_key holds a line break or a character that is not ASCII. Set it again.")
            self._headers = {"Authorization": f"Bearer {key}"}

    def send(self, instructions: str, messages: Messages) -> Completion:
        model, said = self._model, [("system", instructions), *messages]
        body = {
            "model": model.model,
            "messages": [{"role": role, "content": text} for role, text in said],
            "max_completion_tokens": model.max_output_tokens,
        }
        answer = self._fallbacks.send(lambda temperature, form: self._post(body | form | _setting(temperature)))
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
    return Transient(said) if status >= 500 else CallFailed(said, detail=message, code=f"HTTP {status}")


def _setting(temperature: float | None) -> Document:
    return {} if temperature is None else {"temperature": temperature}


def _usage(read: Json, written: Json) -> Usage | None:
    return Usage(input=read, output=written) if isinstance(read, int) and isinstance(written, int) else None
