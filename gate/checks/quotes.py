"""The check that the answer repeats a value from a tool's result."""

import re
from decimal import Decimal

from pydantic import Field

from gate.checks.fields import Tolerance
from gate.checks.outcomes import Failed, Undetermined
from gate.checks.subject import TrialSubject, result_as_data, unredacted
from gate.checks.text import ReplyCheck, holds_number
from gate.checks.tools import CallSelection
from gate.model.pointer import Pointer, expand
from gate.model.text import as_typed, folded, readable
from gate.model.values import as_text
from gate.parsing.keys import Name

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:e[-+][0-9]{2,3})?")


class ReplyQuotes(CallSelection, ReplyCheck):
    """The answer states what the last successful call to a tool returned, so the agent did not make it up."""

    verb = "reply_quotes"

    reply_quotes: Name = Field(description="The reply states this tool's result, or the value at `field` in it.")
    field: Pointer = Field("", description="Where the value is in the tool's JSON result.")
    tolerance: Tolerance | None = Field(None, description="0.5, or 2%.")

    @property
    def target(self) -> str:
        return self.tool

    def verify(self, subject: TrialSubject) -> None:
        last = self.require_calls(subject)[-1]
        if doubts := self.doubts(subject.calls[subject.calls.index(last) :]):
            raise Undetermined(doubts[0])
        values = self._values_in(unredacted(last.call.result), last.turn)
        for where, text in self.texts(subject):
            for value in values:
                if not self._states(text, value):
                    raise Failed(f"{where} does not state “{value}”, which {self.tool} returned.")

    def _values_in(self, result: str, turn: int | None) -> list[str]:
        data = result_as_data(result)
        if self.field and isinstance(data, str):
            raise Undetermined(
                f"The result of {self.tool} is not JSON, so `field` cannot be read. Have it return JSON."
            )
        values = []
        for pointer, value in list(expand(data, self.field)) or [(self.field, None)]:
            if isinstance(value, dict | list):
                raise Undetermined(f"{self.tool} returned several values. Point `field` at one, such as /total.")
            if value is None or not as_text(value).strip():
                raise Failed(f"{self.tool} returned nothing{pointer and ' at '}{pointer}.", turn)
            values.append(as_text(value).strip())
        return values

    def _states(self, text: str, value: str) -> bool:
        if _NUMBER.fullmatch(value):
            return holds_number(text, Decimal(value), self.tolerance)
        whole = re.compile(rf"(?<![a-z\d]){re.escape(folded(as_typed(value)))}(?![a-z\d]|[.,]\d)")
        return any(whole.search(form) for form in (folded(as_typed(unredacted(text))), readable(text)))
