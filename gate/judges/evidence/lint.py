"""Signs that an assertion cannot be judged alone, or from what is on the page. They are found by wording."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from gate.judges.admission.samples import Sample, pairs_of
from gate.judges.evidence.rubric import Assertion
from gate.model.values import as_text

LEAST_ALIKE = 0.6  # the share of their words that the two samples of a pair have in common
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|`[^`]*`')
_RANGE = re.compile(r"\bbetween\b.{1,60}?\band\b", re.IGNORECASE)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_SIGNS = {
    "compound": (
        r"\b(?:and|but|as well as|also|while|whereas)\b|[;；]|"
        r"(?<!\be\.g)(?<!\bi\.e)[.!?](?=\s+(?-i:[A-Z]))|[。！？](?=\s*\S)|"
        r"并且|而且|同时|以及|且|，并|既.+?又",
        "Split it, so that each part can fail alone. Put equivalent approaches under also_passes.",
    ),
    "unobservable": (
        r"\b(?:understands?|understood|believes?|intends?|knows?|thinks?|feels?|tries|wants?|realises|realizes|"
        r"(?:students?|pupils?|users?|readers?) (?:will|would)|effort|sincerely?)\b|理解|掌握|认为|意图|感到|学会",
        "No quote can show a state of mind or a future event. Say what the text does.",
    ),
    "vague": (
        r"\b(?:good|great|nice|appropriate(?:ly)?|adequate(?:ly)?|reasonabl[ey]|high[- ]quality|engaging|helpful|"
        r"effective(?:ly)?|interesting|suitable|sufficient(?:ly)?|properly|well[- ]\w+)\b|"
        r"合理|恰当|适当|良好|优秀|生动|有趣",
        "No quote could show it false. Say what a reader would see.",
    ),
    "for code": (
        r"\b(?:valid JSON|adds? up to|sums? to|is not empty|(?:at most|at least|fewer than|more than) \d+ "
        r"(?:words|characters|items))\b",
        "A check decides this exactly, and at no cost.",
    ),
}
_SELF_DESCRIPTION = re.compile(r"(?:^|[/_])(?:titles?|goals?|objectives?|notes?|self_?\w*|metadata)(?:/\*)?$", re.I)
_WHOLE_ARTIFACT = re.compile(r"/json|/artifacts(?:/[^/]+)?")


def faults_of(assertion: Assertion) -> Iterator[str]:
    claim = _RANGE.sub("", _QUOTED.sub("X", assertion.claim))
    for name, (sign, advice) in _SIGNS.items():
        if found := re.search(sign, claim, re.IGNORECASE):
            yield f"{name} (“{found[0]}”). {advice}"
    for place in assertion.evidence:
        if _SELF_DESCRIPTION.search(place) or _WHOLE_ARTIFACT.fullmatch(place):
            yield f"self-description ({place}). Titles, goals and notes show only what the agent says of its work."
        elif place.startswith(("/prompt", "/sources")):
            yield f"not the agent's work ({place}). Give it under context or facts."


def unlike_pairs(samples: list[Sample]) -> Iterator[tuple[str, str]]:
    """The pairs whose samples differ so much that a judge could tell them apart without the claim."""
    for (assertion, pair), members in pairs_of(samples).items():
        one, other = (_WORD.findall(as_text(sample.subject)) for sample in members)
        if SequenceMatcher(None, one, other, autojunk=False).quick_ratio() < LEAST_ALIKE:
            yield (
                assertion,
                f"the samples of the pair {pair} are not near-identical. Change only what the claim is about.",
            )
