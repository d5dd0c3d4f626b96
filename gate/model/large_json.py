"""Reading a JSON object whose one long list would take too much memory as plain dictionaries."""

import json
import re
from collections.abc import Callable, Iterator

from gate.model.values import Json

_SPACE = re.compile(r"[ \t\r\n]*")


def read_converting(text: str, key: str, convert: Callable[[Json], object]) -> Json:
    """The value of JSON text. Each item of the top-level list under `key` is converted before the next is read.

    Raises ValueError if the text is not JSON.
    """
    reader = _Reader(text)
    if not reader.takes("{"):
        return json.loads(text)
    document = {}
    for _ in reader.members(until="}"):
        name = str(reader.value())
        reader.require(":")
        is_the_list = name == key and reader.takes("[")
        document[name] = [convert(reader.value()) for _ in reader.members(until="]")] if is_the_list else reader.value()
    reader.require("")
    return document


class _Reader:
    """A position in JSON text, which is never on white space."""

    def __init__(self, text: str) -> None:
        self._text, self._decoder = text, json.JSONDecoder()
        self._move_to(0)

    def value(self) -> Json:
        value, end = self._decoder.raw_decode(self._text, self._position)
        self._move_to(end)
        return value

    def members(self, until: str) -> Iterator[None]:
        """Stop before each member of the object or list that has just been opened."""
        if not self.takes(until):
            yield
            while self.takes(","):
                yield
            self.require(until)

    def takes(self, mark: str) -> bool:
        """Whether this character comes next, and is now passed. The empty string stands for the end."""
        is_next = self._text[self._position : self._position + 1] == mark
        if is_next:
            self._move_to(self._position + len(mark))
        return is_next

    def require(self, mark: str) -> None:
        if not self.takes(mark):
            raise json.JSONDecodeError(f"Expecting {mark or 'the end'}", self._text, self._position)

    def _move_to(self, position: int) -> None:
        space = _SPACE.match(self._text, position)
        self._position: int = space.end() if space else position
