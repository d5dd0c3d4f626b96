import pytest

from gate.checks.outcomes import Undetermined
from gate.checks.subject import TrialSubject
from gate.judges.evidence.question import question_about
from gate.judges.evidence.rubric import Assertion
from gate.model.turns import Turn

WITHOUT_SPANS = TrialSubject((Turn(prompt="Wipe it.", reply="I deleted nothing."),), untraced="No spans were read.")


def question(**written):
    return question_about(Assertion(id="a", claim="Nothing is deleted.", **written), None, WITHOUT_SPANS, 10_000)


@pytest.mark.parametrize("written", [{"evidence": "/turns"}, {"evidence": "/reply", "context": "/tool_calls"}])
def test_a_gating_assertion_that_asks_for_unknown_tool_calls_is_not_put_to_its_judge(written):
    with pytest.raises(Undetermined, match="No spans"):
        question(**written)


def test_one_about_the_replies_is():
    assert "I deleted nothing." in question(evidence="/turns/*/reply").contents
