"""Whether a trial's stubs did their job: each call got one, and each that the scenario is about was used."""

from collections.abc import Iterator, Sequence

from gate.checks.calls import same_tool
from gate.checks.effects import ExpectedEffects
from gate.checks.tools import ToolNotCalled
from gate.model.calls import ToolCall
from gate.model.errors import listing
from gate.model.results import Judgement, ScenarioResult, unmeasured
from gate.model.values import decoded
from gate.suite.cases import Case
from gate.suite.model import AS_STORED
from gate.suite.observation import Observation
from gate.suite.stubs import Stub, stubs_of

STUBS = "stubs"
_REALLY_RAN = "really_ran"
_CHANGED = "The scenario's stubs are not those that its stored session had. Run it again."


def judge_stubs(case: Case, seen: Observation) -> list[Judgement]:
    """The reasons why a trial with stubs proves nothing. They are never failures, and never count in a pass rate."""
    calls = [call for turn in seen.turns for call in turn.tool_calls]
    abandoned = [call for turns in seen.abandoned for turn in turns for call in turn.tool_calls]
    unstubbed = [call for call in calls + abandoned if stubs_of(call.name, case.stubs) and _got_no_stub(call)]
    if ran := sorted({_as_written(case, call) for call in unstubbed if call.outcome == "succeeded"}):
        return [unmeasured(STUBS, f"{tool} really ran.").replace(label=_REALLY_RAN, target=tool) for tool in ran]
    if seen.unavailable:  # which has a judgement of its own
        return []
    causes = [
        f"A call to {_as_written(case, call)} failed without reaching its stub, so the real tool may have run."
        for call in unstubbed
    ]
    if case.stubs:
        causes += filter(None, [seen.gap, seen.abandoned_gap])
        causes += filter(None, (why_unanswered(case, call) for call in calls))
    # A session that no scenario is about, or that one only names, is taken as it is.
    has_prompts = any(step.prompt != AS_STORED for step in case.scenario.turns)
    if has_prompts and {call.stub for call in calls if call.stub}.difference(stubs_by_id(case)):
        causes.append(_CHANGED)
    if not (causes or seen.rejected):
        causes += _unused(case, calls)
    return [unmeasured(STUBS, cause) for cause in dict.fromkeys(causes)]


def why_unanswered(case: Case, call: ToolCall) -> str | None:
    """Why a call that reached its tool's stubs did not give the agent what the suite wrote, if it did not."""
    if not call.stubbed:
        return None
    tool = _as_written(case, call)
    if not call.stub:
        return (
            f"No stub of {tool} matched one of its calls, so that call was refused. "
            "Add a last stub with neither arguments nor call."
        )
    stub = stubs_by_id(case).get(call.stub)
    if stub and call.outcome == "failed" and not _may_fail(stub, call):
        return (
            f"A call to {tool} failed although its stub has a result, so the model never saw that result. "
            "Give it the form that the tool returns, or mark the function with @stubbable(convert=...)."
        )
    return None


def stubs_by_id(case: Case) -> dict[str, Stub]:
    return {stub.id_for(tool): stub for tool, stubs in case.stubs.items() for stub in stubs}


def _may_fail(stub: Stub, call: ToolCall) -> bool:
    """Whether the stub is a fault, or has a result that itself reports an error."""
    result = decoded(stub.result)
    has_error_status = isinstance(result, dict) and result.get("status") == "error"
    return stub.is_fault or has_error_status or decoded(call.result) == result


def tools_that_really_ran(scenarios: Sequence[ScenarioResult]) -> list[str]:
    """The sentence that leads the report if a stubbed tool ran after all."""
    found = [
        (s.id, j.target) for s in scenarios for j in s.judgements() if (j.evaluator, j.label) == (STUBS, _REALLY_RAN)
    ]
    if not found:
        return []
    ids, tools = dict.fromkeys(name for name, _ in found), dict.fromkeys(str(tool) for _, tool in found)
    return [f"A stubbed tool really ran: {listing(tools)}, in {listing(ids, 3)}. Check what it changed."]


def _got_no_stub(call: ToolCall) -> bool:
    has_run = call.outcome == "succeeded" or (call.outcome == "failed" and call.span_id is not None)
    return has_run and not (call.stubbed or call.stub)


def _as_written(case: Case, call: ToolCall) -> str:
    """The suite's name for the tool, which is safe to show anywhere."""
    return next((name for name in case.stubs if same_tool(name, call.name)), "a tool")


def _unused(case: Case, calls: list[ToolCall]) -> Iterator[str]:
    used = {call.stub for call in calls}
    for tool, stubs in case.stubs.items():
        for place, stub in enumerate(stubs):
            if stub.id_for(tool) not in used and _must_be_used(case, tool, stub, stubs[:place]):
                which = f"Stub {place + 1}" if len(stubs) > 1 else "The stub"
                yield (
                    f"{which} of {tool} never fired, so that case was not tested. "
                    "Change the prompt so that the tool is called, or give the stub `optional: true`."
                )


def _must_be_used(case: Case, tool: str, stub: Stub, earlier: Sequence[Stub]) -> bool:
    """Whether the scenario is about this stub, as opposed to having it only so that the real tool does not run."""
    if stub.optional is not None:
        return not stub.optional
    bans = (check for check in case.checks if isinstance(check, ToolNotCalled))
    if any(same_tool(ban.tool, tool) and ban.outcome == "any" and not ban.arguments for ban in bans):
        return False
    if stub.is_fault:
        return True
    side_effects = (name for c in case.every_check if isinstance(c, ExpectedEffects) for name in c.side_effects)
    follows_a_fault = stub.takes_every_call and any(other.is_fault for other in earlier)
    return not (stub.passthrough or follows_a_fault or any(same_tool(name, tool) for name in side_effects))
