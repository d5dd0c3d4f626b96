import json
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from gate.model.calls import ToolCall
from gate.model.redaction import Redactor, Secrets
from gate.model.results import Findings, Run, ScenarioResult, Trial
from gate.model.turns import Turn
from gate.report.redacted import _model, redacted

WRAPPINGS = [
    lambda text: f"It is {text}.",
    lambda text: json.dumps({"key": text}),
    lambda text: json.dumps([text], ensure_ascii=False).replace("/", "\\/"),
    lambda text: json.dumps([text]).replace("a", "\\u0061"),
    lambda text: text + "\ud83d",
]


@given(st.text('a1/é"\\\n', min_size=6, max_size=8), st.lists(st.sampled_from(WRAPPINGS), max_size=3), st.booleans())
def test_a_scenario_is_passed_over_only_if_redaction_would_not_change_it(secret, wrappings, is_known):
    redactor, text = Redactor(Secrets()), secret
    redactor.secrets.add(secret if is_known else "another secret")
    for wrap in wrappings:
        text = wrap(text)
    turn = Turn(prompt="", tool_calls=(ToolCall(name="tool", arguments={"text": text}),))
    scenario = ScenarioResult(id="s", fingerprint="", trials=(Trial(turns=(turn,)),))
    findings = Findings(run=Run(started=datetime.now(UTC)), scenarios=(scenario,))
    assert redacted(findings, redactor).scenarios == (_model(scenario, redactor.within("s")),)
