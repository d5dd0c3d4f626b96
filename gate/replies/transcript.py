"""The assistant's messages in one turn, as the readers of the dialects put them together."""

from dataclasses import dataclass, field

from gate.model.values import Json, as_text

BARE_TEXT = "bare text"  # the channel of pieces that come with no label
_SPACES = dict.fromkeys(code for code in range(0x3001) if chr(code).isspace())  # U+3000 is the last


def without_space(text: str) -> str:
    return text.translate(_SPACES)


@dataclass
class AssistantMessage:
    """One assistant message. A stream may carry it on several channels, and then once more as a whole."""

    channels: dict[str, list[str]] = field(default_factory=dict)
    whole: str | None = None

    @property
    def versions(self) -> list[str]:
        """Its text on each channel, the shortest first."""
        if self.whole is not None:
            return [self.whole]
        return sorted(("".join(pieces) for pieces in self.channels.values()), key=len)


class Transcript:
    """What readers have found in the events so far. They only report; `gate.replies.read` picks the answer."""

    def __init__(self) -> None:
        self.messages: list[AssistantMessage] = []
        self.last: AssistantMessage | None = None  # the latest message, unless tool traffic has followed it
        self.shows_tools = False
        self.structured: Json = None  # the framework's structured output
        self.question: str | None = None  # set if the turn ends paused: what the caller is asked, or ""
        self.failure: str | None = None
        self.awaited: str | None = None  # the event with which the dialect must still end the turn
        self.ambiguous = False  # there are several candidates for the answer
        self.asides: list[str] = []  # pieces of reasoning or arguments that only their reader can put in order
        self.has_joined_answer = False  # it came in pieces, even if the response was not a stream
        self._artifacts: dict[str, list[str]] = {}
        self._open: dict[str, AssistantMessage] = {}
        self._repeatable: AssistantMessage | None = None

    def add_piece(self, text: str, channel: str, message_id: object = "") -> None:
        """Add text to a message. An id keeps apart the messages that are streamed at the same time."""
        if not text:
            return
        message = self._open.get(key := str(message_id or ""))
        if message is None:
            if not text.strip() and self.last:
                return
            self.ambiguous = channel == BARE_TEXT and self.last is not None
            message = self._open[key] = AssistantMessage()
            self.messages.append(message)
        message.channels.setdefault(channel, []).append(text)
        self.last = self._repeatable = message

    def add_message(self, text: str) -> None:
        """Add a whole message, which may repeat the one that was just streamed."""
        self._open.pop("", None)
        if not text.strip():
            return
        self.ambiguous = False
        if self._repeatable and without_space(text) in map(without_space, self._repeatable.versions):
            self._repeatable.whole = text
        else:
            self.last = self._repeatable = AssistantMessage(whole=text)
            self.messages.append(self.last)

    def add_artifact(self, artifact_id: str, pieces: list[str], *, append: bool) -> None:
        """Add to one of the outputs that together make the answer, or replace it."""
        if not append:
            self._artifacts[artifact_id] = []
        self._artifacts.setdefault(artifact_id, []).extend(pieces)
        self.awaited = "a final state of the task"

    def end_artifacts(self) -> bool:
        """Make the artifacts the latest message. False if they hold no text."""
        text = "\n".join(filter(None, ("".join(pieces) for pieces in self._artifacts.values())))
        self.add_message(text)
        self.has_joined_answer = sum(map(len, self._artifacts.values())) > 1
        return bool(text.strip())

    def end_message(self, message_id: object = "") -> None:
        self._open.pop(str(message_id or ""), None)

    def add_tool_call(self) -> None:
        self.last, self.shows_tools, self.ambiguous = None, True, False
        self._open.clear()

    def add_tool_result(self) -> None:
        self.add_tool_call()
        self._repeatable = None

    def restart(self) -> None:
        """Forget the messages so far: a user's message follows them, so they are history."""
        self.messages.clear()
        self._open.clear()
        self.last = self._repeatable = None

    def pause(self, question: Json = None) -> None:
        self.add_tool_call()
        self.question = as_text(question) if question else self.question or ""

    def fail(self, report: Json) -> None:
        self.failure = as_text(report)
