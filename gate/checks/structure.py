"""Checks on the values at pointers: in a reply's JSON, in tool calls or in an artifact."""

from decimal import Decimal

from pydantic import Field

from gate.checks.base import Check
from gate.checks.fields import NumeralOrPointer, Tolerance
from gate.checks.numbers import close_to
from gate.checks.outcomes import Failed
from gate.checks.subject import TrialSubject, unredacted
from gate.model.pointer import Pointer
from gate.model.values import Json, as_text

_LISTED: dict[str, tuple[Json, frozenset[str]]] = {}  # by pointer: the last source that it led into, and its values


class Present(Check):
    """A pointer leads to something that is not empty."""

    verb = "present"

    present: Pointer = Field(description="The value at this pointer exists and is not empty.")

    @property
    def pointers(self) -> list[str]:
        return [self.present]

    def verify(self, subject: TrialSubject) -> None:
        for where, value in subject.values_at(self.present):
            if (value.strip() if isinstance(value, str) else value) in ("", [], {}):
                raise Failed(f"{where} is empty.")


class Sum(Check):
    """Some numbers add up to a total."""

    verb = "sum"

    sum: Pointer = Field(description="The numbers at this pointer add up to `total`.")
    total: NumeralOrPointer = Field(description="A number, or a pointer to one.")
    tolerance: Tolerance | None = Field(None, description="0.5, or 2%.")

    @property
    def pointers(self) -> list[str]:
        return [self.sum, self.total] if self.total.startswith("/") else [self.sum]

    def verify(self, subject: TrialSubject) -> None:
        actual = _sum_at(self.sum, subject)
        wanted = _sum_at(self.total, subject) if self.total.startswith("/") else Decimal(self.total)
        if not close_to(actual, wanted, self.tolerance):
            raise Failed(f"{self.sum} adds up to {actual}, not {wanted}.")


def _sum_at(pointer: str, subject: TrialSubject) -> Decimal:
    total = Decimal()
    for where, value in subject.values_at(pointer):
        if type(unredacted(value)) not in (int, float):
            raise Failed(f"{where} is not a number.")
        total += Decimal(str(value))
    return total


class Each(Check):
    """Some values all come from a list of allowed ones."""

    verb = "each"

    each: Pointer = Field(description="Every value at this pointer is one of those at `among`.")
    among: Pointer = Field(description="Where the allowed values are.")

    @property
    def pointers(self) -> list[str]:
        return [self.each, self.among]

    def verify(self, subject: TrialSubject) -> None:
        allowed = _allowed(self.among, subject)
        for where, value in subject.values_at(self.each):
            if as_text(unredacted(value)) not in allowed:
                raise Failed(f"{where} is “{as_text(value)}”, which is not at {self.among}.")


def _allowed(among: str, subject: TrialSubject) -> frozenset[str]:
    """The values at a pointer. A source is the same for a whole run and may be large, so it is listed only once."""
    source = subject.sources.get(among.split("/")[2]) if among.startswith("/sources/") else None
    known_for, allowed = _LISTED.get(among, (None, frozenset[str]()))
    if source is None or source is not known_for:
        allowed = frozenset(as_text(unredacted(value)) for _, value in subject.values_at(among))
        _LISTED[among] = source, allowed
    return allowed
