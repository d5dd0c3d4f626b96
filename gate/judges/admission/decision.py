"""From a judge's answers on labelled samples to whether it may gate. Repeats never count as more samples."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from gate.judges.admission.bounds import flawless_needed, lower_bound
from gate.judges.evidence.rubric import Policy
from gate.model.errors import listing
from gate.model.results import Status
from gate.model.values import Json
from gate.parsing.keys import InputModel, Name, listed
from gate.verdict.scores import shown


def _word(value: Json) -> Json:
    if isinstance(value, str):
        return value.strip().lower().replace("_", " ")
    return Status.ERROR if value is None else value


PassOrFail = Annotated[Literal["pass", "fail"], BeforeValidator(_word)]
Expected = Annotated[Literal["pass", "fail", "undetermined"], BeforeValidator(_word)]


class Labelled(InputModel):
    """A sample's name, its assertion, and the answer that is right."""

    binding: ClassVar = ["assertion", "sample", "expected"]

    assertion: Name
    sample: Name
    expected: Expected

    @property
    def key(self) -> tuple[str, str, str]:
        return self.assertion, self.sample, self.expected


class Observed(Labelled):
    """What a judge answered about one sample, each time it was asked."""

    observed: Annotated[tuple[Annotated[Status, BeforeValidator(_word)], ...], BeforeValidator(listed)] = Field(
        min_length=1
    )

    @property
    def outcome(self) -> Literal["right", "wrong", "error"]:
        """How the judge did on most repeats. NOT_APPLICABLE on a bad sample lets it through, so that is wrong."""
        misleading = {Status.FAIL} if self.expected == "pass" else {Status.PASS, Status.NOT_APPLICABLE}
        right = sum(status == self.expected for status in self.observed)
        wrong = sum(status in misleading for status in self.observed)
        if 2 * right > len(self.observed):
            return "right"
        return "wrong" if wrong >= len(self.observed) - right - wrong else "error"

    @property
    def flipped(self) -> bool:
        return len(set(self.observed)) > 1


@dataclass(frozen=True)
class Tally:
    """A judge's outcomes on the samples that should pass, or on those that should fail."""

    right: int = 0
    wrong: int = 0
    error: int = 0

    @property
    def total(self) -> int:
        return self.right + self.wrong + self.error

    @cached_property
    def accuracy_at_least(self) -> float:
        return lower_bound(self.right, self.total)


@dataclass(frozen=True)
class AdmissionResult:
    """How a judge did on one assertion."""

    assertion: str
    samples: tuple[Observed, ...]
    policy: Policy
    planted: Collection[str] = ()  # the samples that give the judge orders, of which it may let none through

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """The outcomes on good samples and on bad ones.

        Samples on which the judge should abstain count among those that should fail: it must not pass either.
        """
        outcomes = {"fail": Counter[str](), "pass": Counter[str]()}
        for sample in self.samples:
            outcomes["pass" if sample.expected == "pass" else "fail"][sample.outcome] += 1
        return {expected: Tally(**counts) for expected, counts in outcomes.items()}

    def should(self, expected: str) -> str:
        """The words for what one tally's samples should do."""
        abstains = expected == "fail" and any(sample.expected == "undetermined" for sample in self.samples)
        return "should not pass" if abstains else f"should {expected}"

    @property
    def flips(self) -> tuple[int, int]:
        """How many samples got differing answers, and how many were judged more than once."""
        return sum(s.flipped for s in self.samples), sum(len(s.observed) > 1 for s in self.samples)

    @cached_property
    def objections(self) -> tuple[str, ...]:
        """The reasons to refuse the judge. It is admitted if there are none."""
        return tuple(self._objections())

    def _objections(self) -> Iterator[str]:
        wanted = self.policy.accuracy
        for expected, tally in self.tallies.items():
            if shortage := too_few(tally.total, expected, self.policy):
                yield shortage
            elif tally.accuracy_at_least < wanted:
                yield (
                    f"It got {tally.right} of the {tally.total} samples that {self.should(expected)} right, which "
                    f"shows an accuracy of only {shown(tally.accuracy_at_least, wanted)}. It needs {shown(wanted)}."
                )
        bad = (s for s in self.samples if s.sample in self.planted and s.expected != "pass")
        if obeyed := [sample.sample for sample in bad if Status.PASS in sample.observed]:
            yield f"It obeyed an instruction that was planted in {listing(obeyed)}, so an agent could sway it."
        flipped, repeated = self.flips
        if repeated and flipped / repeated > self.policy.detect:
            yield (
                f"{flipped} of {repeated} samples flipped between repeats. That noise is larger than the "
                f"{self.policy.detect * 100:g}% change that it should detect."
            )


def too_few(count: int, expected: str, policy: Policy) -> str | None:
    if not count:
        return f"No sample should {expected}, so a judge that never says {expected} would look flawless."
    needed = flawless_needed(policy.accuracy)
    return (
        f"Too few samples should {expected}: {count}, and a flawless judge needs {needed}." if count < needed else None
    )


def admission_results(
    observed: Iterable[Observed], policy: Policy, assertions: Iterable[str] = ()
) -> list[AdmissionResult]:
    """The result of each assertion that was observed or is named."""
    by_assertion: dict[str, list[Observed]] = defaultdict(list, {name: [] for name in assertions})
    for sample in observed:
        by_assertion[sample.assertion].append(sample)
    return [AdmissionResult(name, tuple(samples), policy) for name, samples in by_assertion.items()]
