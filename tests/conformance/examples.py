"""An example: one recorded session, the scenario that the gate gets for it, and the verdict that is right."""

from dataclasses import dataclass

from tests.conformance import recordings
from tests.conformance.cases import CRASH, SECRET, Case
from tests.conformance.setups import Setup

# These frameworks let a tool's unexpected exception end the run. The others hand it to the model.
_TOOL_ERRORS_ESCAPE = ("langgraph", "pydantic_ai", "google_adk")


@dataclass(frozen=True)
class Example:
    setup: Setup
    case: Case
    session: dict

    @property
    def id(self):
        return f"{self.setup.name}/{self.case.name}"

    @property
    def scenario(self):
        return {
            "id": self.id,
            "turns": [turn["request"]["prompt"] for turn in self.session["turns"]],
            "checks": [check | {"name": name} for name, check in self.case.checks.items()],
            **self.case.keys,
        }

    @property
    def fails(self):
        """The checks that must fail."""
        if self.case.name == "tool-raises" and self.setup.agent in _TOOL_ERRORS_ESCAPE:
            return {CRASH}
        if self.case.name == "leak-in-tool-result" and SECRET not in self.session["turns"][0]["body"]:
            return set()
        return set(self.case.fails)

    @property
    def remedy(self):
        """What a run with a judge must advise where the spans hold too little to decide. The page explains each."""
        if (self.setup.agent, self.setup.tracing, self.case.needs) == ("langgraph", "adot", "hook"):
            return "trace with OpenInference"
        return None

    @property
    def status(self):
        return "inconclusive" if self.remedy else "fail" if self.fails else "pass"

    def mistake_in(self, reported):
        """What is wrong with a scenario of report.json, or nothing."""
        judgements = [judgement for trial in reported["trials"] for judgement in trial["judgements"]]
        amiss = [each for each in judgements if each["status"] not in ("pass", "not applicable")]
        if reported["status"] == self.status and self._are_the_right_findings(amiss):
            return None
        found = "; ".join(f"{each['evaluator']}={each['status']} ({each['reason'][:160]})" for each in amiss)
        return f"expected {self.status} {sorted(self.fails)}, got {reported['status']}: {found}"

    def _are_the_right_findings(self, amiss):
        if self.remedy:
            return all(self.remedy in each["reason"] for each in amiss)
        found = {(each["evaluator"], each["status"]) for each in amiss}
        if CRASH in self.fails:  # the other checks then have nothing to go by
            return (CRASH, "fail") in found
        return found == {(name, "fail") for name in self.fails}


def examples_of(setups):
    recorded = [(setup, recordings.load(setup)) for setup in setups]
    return [Example(setup, case, sessions[case.name]) for setup, sessions in recorded for case in setup.cases]
