"""What a suggested check may repeat from a conversation: nothing secret, forbidden or personal."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from gate.authoring.promote.personal import Anonymiser, details_in
from gate.model.calls import ToolCall
from gate.model.redaction import Redactor
from gate.model.turns import Turn
from gate.model.values import Document, Json

LONGEST_VALUE = 200  # characters; anything longer is prose, which a model rewords each time
_HIDDEN = re.compile(r"\[[a-z ]+(?: [0-9a-f =]+)?\]|person\d+@example\.com")


class Privacy:
    """The redaction of one scenario's conversations: the run's own, and that of `promote`."""

    def __init__(self, turns: Sequence[Turn], redactor: Redactor, case_id: str | None, values: Iterable[str]) -> None:
        """`values` are the texts that the user asked to have hidden."""
        self._turns, self._secrets, self._values = turns, redactor.secrets, values
        self._redaction = redactor.within(case_id, {call.name for turn in turns for call in turn.tool_calls})
        self.text = cache(self._redacted)

    @cached_property
    def anonymiser(self) -> Anonymiser:
        said = " ".join(f"{turn.prompt} {turn.reply or ''}" for turn in self._turns)
        return Anonymiser(self._secrets, self._values, said, details_in(self._turns))

    def _redacted(self, text: str) -> str:
        return self.anonymiser.text(self._redaction.text(text))

    def allows(self, text: str) -> bool:
        return self.text(text) == text and "[redacted" not in text

    def public_part(self, text: str) -> str:
        """The text with a gap wherever something must be hidden."""
        return _HIDDEN.sub(" # ", self.text(text))

    def arguments(self, call: ToolCall) -> Document:
        """Those of a call's arguments that may be shown. A check on these alone still matches the call."""
        return self._members(call.arguments) if isinstance(call.arguments, dict) else {}

    def _members(self, mapping: Document) -> Document:
        shown = {key: self._shown(value, key) for key, value in mapping.items() if self.allows(key)}
        return {key: value for key, value in shown.items() if value not in (None, {})}

    def _shown(self, value: Json, key: str) -> Json:
        """The part of a value that may be shown, or None."""
        if isinstance(value, dict):
            return self._members(value)
        if isinstance(value, list):  # a list matches only with all of its items
            items = [self._shown(item, key) for item in value]
            return None if None in items else items
        text = str(value)
        is_plain = len(text) <= LONGEST_VALUE and text.isprintable()
        return value if is_plain and self.allows(text) and self.anonymiser.value(value, key) == value else None
