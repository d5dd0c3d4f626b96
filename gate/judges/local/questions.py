"""The local judge's two questions. Admission and the gate ask them in the same words."""

from collections.abc import Sequence

from gate.checks.subject import TrialSubject
from gate.judges.evidence.question import TOOL_CALLS_UNKNOWN, Question, question_from, shown_document
from gate.judges.evidence.rubric import Assertion
from gate.model.turns import Turn

EXPECTED, ASSERTIONS = CLAIMS = ("expected", "assertions")  # the suite's keys, which name the judgements too

_AGREES = "The agent's last reply agrees with the expected answer at /sources/expected."
_ABOUT_EXPECTED = (
    "The expected answer is an example of a right reply, or a description of one.",
    "Other wording, formats, units and languages pass, and so does further detail that does not contradict it.",
    "The claim is false if the reply contradicts the expected answer, leaves out part of its substance, "
    "or offers it only as one possibility among others.",
)
_ABOUT_ASSERTIONS = (
    "In each turn the user's prompt comes first, then the tool calls in order, then the reply. "
    '"said" is all that the agent wrote to the user in that turn, if that is more than the reply.',
    "Only a tool call that did not fail and is not paused shows that the agent carried out an action.",
    "A claim that something did not happen is true if the evidence nowhere shows it. Quote the nearest passage.",
)


def about_expected(expected: str, turns: Sequence[Turn], most_characters: int) -> Question:
    """Whether the last of these turns has the expected reply. Tool calls have no bearing on that, and are left out."""
    exchanges = [{"prompt": turn.prompt, "reply": TrialSubject.reply_of(turn)} for turn in turns]
    assertion = Assertion.model_construct(
        id=EXPECTED,
        claim=_AGREES,
        evidence=(f"/turns/{len(turns) - 1}/reply",),
        facts=("expected",),
        context=("/turns",),
    )
    document = {"turns": exchanges, "sources": {"expected": expected}}
    return question_from(assertion, None, document, most_characters, _ABOUT_EXPECTED)


def about_assertion(claim: str, subject: TrialSubject, most_characters: int) -> Question:
    """Whether one of a scenario's assertions is true of the whole conversation."""
    turns, evidence = [], list[str]()
    for number, (turn, shown) in enumerate(zip(subject.turns, shown_document(subject)["turns"], strict=True)):
        turns.append(shown | {"reply": TrialSubject.reply_of(turn), "said": turn.said})
        evidence += [f"/turns/{number}/{part}" for part in ("tool_calls", "said", "reply")]
    if not subject.untraced:
        subject.require_arguments("")
    assertion = Assertion.model_construct(
        id=ASSERTIONS, claim=claim, evidence=tuple(evidence), context=("/turns/*/prompt",)
    )
    notes = (*_ABOUT_ASSERTIONS, TOOL_CALLS_UNKNOWN) if subject.untraced else _ABOUT_ASSERTIONS
    return question_from(assertion, None, {"turns": turns}, most_characters, notes)
