"""A client that asks a model for one JSON answer by a schema: on Bedrock, or at an OpenAI-compatible endpoint."""

import json
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.model.errors import BadInput, CallFailed, GateError, NotFound, Throttled, Transient, Unmeasurable
from gate.model.turns import Usage
from gate.model.values import Document, Json, decoded, section
from gate.parsing.formats import as_data, parse_json
from gate.suite.identities import Reference

TIMEOUT = 300
MAX_OUTPUT_TOKENS = 4000
MOST_CHARACTERS_A_TOKEN = 10  # English has about 4
SMALLEST_CONTEXT = 500  # tokens; a lower count has left out a cached prefix, as some versions of Ollama do
CUT_OFF = "it was cut off (raise max_output_tokens)"
REFUSED = "the model refused, or a filter stopped it"
UNFINISHED = "the model did not end its turn"
INVALID_REQUEST = ("ValidationException", "HTTP 400")
_CONVERSE_FLAWS = {
    "end_turn": None,
    "tool_use": None,
    "max_tokens": CUT_OFF,
    "guardrail_intervened": REFUSED,
    "content_filtered": REFUSED,
}
_CHAT_FLAWS = {"stop": None, "length": CUT_OFF, "content_filter": REFUSED}
_FENCED = re.compile(r"\s*```(?:json)?\s*\n(.*)```\s*", re.DOTALL)
Messages = Sequence[tuple[str, str]]  # roles (user or assistant) and texts


@dataclass(frozen=True)
class ModelSettings:
    """Which model to ask, and how. Without an endpoint it is a model on Amazon Bedrock."""

    name: str
    endpoint: str | None = None
    api_key: str | Reference | None = field(default=None, repr=False)
    temperature: float | None = None
    max_output_tokens: int = MAX_OUTPUT_TOKENS


class AnswerSchema(NamedTuple):
    """The JSON Schema of an answer, and a one-word name for it, such as verdict."""

    name: str
    schema: Document

    def stated_in(self, instructions: str) -> str:
        """The instructions for a model that can be given the schema in no other way."""
        return f"Reply with only a JSON object that fits this schema: {json.dumps(self.schema)}\n\n{instructions}"


class InvalidAnswer(ValueError):
    """A model's answer that cannot be used. The message is a clause that says why, fit to send back to the model."""


class Completion(NamedTuple):
    """What a model answered to one request."""

    text: str
    tokens: Usage | None
    flaw: str | None = None  # why the text cannot be a whole answer

    def parsed(self) -> Json:
        """The answer as JSON. Not every server enforces the schema, so the caller must still check its shape."""
        if self.flaw:
            raise InvalidAnswer(self.flaw)
        fenced = _FENCED.fullmatch(self.text)
        try:
            return as_data(parse_json(fenced[1] if fenced else self.text))  # which refuses a key that is given twice
        except ValueError:
            raise InvalidAnswer("it is not one JSON object") from None


class ModelClient(Protocol):
    """One model and one answer schema. It is safe to share between threads."""

    def prepare(self) -> None:
        """Read the credentials. Call it before `send`, so that missing ones are found before anything is spent."""

    def send(self, instructions: str, messages: Messages) -> Completion:
        """Make one request. Call it through a RateLimiter, which retries Throttled and Transient errors."""


def model_in(settings: Settings) -> ModelSettings | None:
    """The model that the inputs model, model-endpoint and model-key name, if any."""
    if not settings.model:
        return None
    key = settings.model_key.get_secret_value() if settings.model_key else None
    return ModelSettings(settings.model, settings.model_endpoint, key)


def model_client(model: ModelSettings, answer: AnswerSchema, clients: Clients) -> ModelClient:
    return (ChatCompletions if model.endpoint else Converse)(model, answer, clients)


class _Fallbacks:
    """The ways to put a request to one model, best first. Once the model has taken one, no other is tried.

    A provider does not say in a fixed form which setting it refuses, and a refused request costs nothing.
    """

    def __init__(self, model: ModelSettings, clients: Clients, formats: Sequence[Document]) -> None:
        self._model, self._clients = model, clients
        temperatures = dict.fromkeys([model.temperature, None])
        self._ways = [(temperature, form) for temperature in temperatures for form in formats]
        self._ways += [(temperature, {}) for temperature in temperatures]  # some models take no schema and no tool
        self._lock = threading.Lock()

    def send(self, request: Callable[[float | None, Document], Json]) -> Json:
        """`request` takes a temperature, and the fields that ask for JSON, of which there may be none."""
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
                self._clients.console.warn(f"{self._model.name} refuses the given temperature, so it uses its own.")
            self._ways = [way]


def _converse_formats(answer: AnswerSchema) -> list[Document]:
    """The ways to ask Converse for JSON, best first."""
    structure = {"jsonSchema": {"name": answer.name, "schema": json.dumps(answer.schema)}}
    spec = {"name": answer.name, "description": f"Give your {answer.name}.", "inputSchema": {"json": answer.schema}}
    tools = [{"toolSpec": spec}]
    return [
        {"outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}}},
        {"toolConfig": {"tools": tools, "toolChoice": {"tool": {"name": answer.name}}}},
        {"toolConfig": {"tools": tools}},  # some models take a tool, and cannot be made to call it
    ]


class Converse:
    """A model on Amazon Bedrock."""

    def __init__(self, model: ModelSettings, answer: AnswerSchema, clients: Clients) -> None:
        self._model, self._answer, self._aws = model, answer, clients.aws
        self._fallbacks = _Fallbacks(model, clients, _converse_formats(answer))

    def prepare(self) -> None:
        self._aws.client("bedrock-runtime")
        self._aws.credentials()

    def send(self, instructions: str, messages: Messages) -> Completion:
        model = self._model

        def request(temperature: float | None, json_format: Document) -> Document:
            return self._aws.attempt(
                "bedrock-runtime",
                "converse",
                modelId=model.name,
                system=[{"text": instructions if json_format else self._answer.stated_in(instructions)}],
                messages=[{"role": role, "content": [{"text": text}]} for role, text in messages],
                inferenceConfig={"maxTokens": model.max_output_tokens} | _setting(temperature),
                **json_format,
            )

        try:
            answer = self._fallbacks.send(request)
        except NotFound as error:
            raise Unmeasurable(
                f"{error} Check that {model.name} is offered in this region. Bedrock closes a Legacy model to "
                "accounts that have not used it lately: if this is one, name a current model."
            ) from None
        except (Throttled, Transient):
            raise
        except CallFailed as error:
            remedy = f"Check that {model.name} is offered here, takes a system prompt, and can read this much."
            raise CallFailed(f"{error.cause} {remedy}", detail=error.detail) from None
        usage = section(answer, "usage")
        return Completion(
            _text_of(section(section(answer, "output"), "message").get("content", ())),
            _usage(usage.get("inputTokens"), usage.get("outputTokens")),
            _CONVERSE_FLAWS.get(answer.get("stopReason", ""), UNFINISHED),
        )


def _text_of(blocks: Sequence[Document]) -> str:
    """The answer in Converse's content blocks. Several calls of the answer's tool give a list."""
    calls = [block["toolUse"].get("input") for block in blocks if "toolUse" in block]
    if not calls:
        return "".join(block.get("text", "") for block in blocks)
    return json.dumps(calls[0] if len(calls) == 1 else calls, ensure_ascii=False)


class ChatCompletions:
    """A model behind an OpenAI-compatible endpoint."""

    def __init__(self, model: ModelSettings, answer: AnswerSchema, clients: Clients) -> None:
        self._model, self._answer, self._clients = model, answer, clients
        base, mark, query = str(model.endpoint).partition("?")
        self._url = f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"
        self._headers: dict[str, str] = {}
        schema = {"name": answer.name, "strict": True, "schema": answer.schema}
        json_format = {"response_format": {"type": "json_schema", "json_schema": schema}}
        self._fallbacks = _Fallbacks(model, clients, [json_format])

    def prepare(self) -> None:
        if self._model.api_key:
            key = self._clients.secrets.add(self._clients.vault.read(self._model.api_key))
            if not (key.isascii() and key.isprintable()):
                raise BadInput("The model's API key holds a line break or a character that is not ASCII. Set it again.")
            self._headers = {"Authorization": f"Bearer {key}"}

    def send(self, instructions: str, messages: Messages) -> Completion:
        def request(temperature: float | None, json_format: Document) -> Json:
            system = instructions if json_format else self._answer.stated_in(instructions)
            body = {
                "model": self._model.name,
                "messages": [{"role": role, "content": text} for role, text in [("system", system), *messages]],
                "max_completion_tokens": self._model.max_output_tokens,
            }
            return self._post(body | json_format | _setting(temperature))

        answer = self._fallbacks.send(request)
        choices = answer.get("choices") if isinstance(answer, dict) else None
        if not isinstance(choices, list) or len(choices) != 1 or not isinstance(choices[0], dict):
            raise CallFailed("The model's endpoint did not answer with one chat completion. Check its address.")
        message, usage = section(choices[0], "message"), section(answer, "usage")
        tokens = _usage(usage.get("prompt_tokens"), usage.get("completion_tokens"))
        sent = sum(len("".join(text.split())) for _, text in [("system", instructions), *messages])
        # Some servers drop what does not fit.
        if tokens and SMALLEST_CONTEXT <= tokens.input < sent / MOST_CHARACTERS_A_TOKEN:
            raise CallFailed("The model's endpoint read only part of the request. Give it a larger context window.")
        flaw = REFUSED if message.get("refusal") else _CHAT_FLAWS.get(str(choices[0].get("finish_reason")), UNFINISHED)
        content = message.get("content")
        return Completion(content if isinstance(content, str) else "", tokens, flaw)

    def _post(self, body: Json) -> Json:
        from gate.clients.http import Caller, TooSlow

        try:
            answer = self._clients.http.send(self._url, body, Caller(), self._headers, TIMEOUT)
        except CallFailed as error:
            kind = CallFailed if isinstance(error, TooSlow) else Transient
            raise kind(f"The model's endpoint did not answer: {error}.") from None
        if answer.status != 200:
            raise _failure(answer.status, answer.message)
        return decoded(answer.text)


def _failure(status: int, message: str) -> GateError:
    said = f"The model's endpoint answered HTTP {status}."
    if status in (401, 403):
        return Unmeasurable(f"{said} Check its API key (model-key, or a rubric's api_key).")
    if status == 404:
        return Unmeasurable(f"{said} Check the endpoint's address and the model's name.")
    if status == 429:
        out_of_credit = "insufficient_quota" in message
        return Unmeasurable(f"{said} Its account has no credit.") if out_of_credit else Throttled(said)
    return Transient(said) if status >= 500 else CallFailed(said, detail=message, code=f"HTTP {status}")


def _setting(temperature: float | None) -> Document:
    return {} if temperature is None else {"temperature": temperature}


def _usage(read: Json, written: Json) -> Usage | None:
    return Usage(input=read, output=written) if isinstance(read, int) and isinstance(written, int) else None
