"""From a run's findings to its verdict. The rules are those of docs/verdict.md."""

from gate.model.results import Comparison, Findings, Report, Verdict
from gate.verdict import reasons as why
from gate.verdict.cost import cost_of
from gate.verdict.scores import means_by_evaluator
from gate.verdict.stubs import tools_that_really_ran
from gate.verdict.summaries import check_results, evaluator_result, scenario_result
from gate.verdict.tool_use import count_calls


def conclude(findings: Findings, comparison: Comparison | None = None) -> Report:
    """The report of these findings: their scores, the verdict and its reasons."""
    # A Trajectory evaluator that counts in a pass rate is shown among the checks, since it has no bar of its own.
    in_pass_rate = {j.evaluator for scenario in findings.scenarios for j in scenario.judgements() if j.in_pass_rate}
    criteria = [criterion for criterion in findings.criteria if criterion.averaged or criterion.id not in in_pass_rate]
    averaged = {criterion.id: criterion for criterion in criteria if criterion.averaged}
    of_every_evaluator = means_by_evaluator(findings.scenarios)
    means = {criterion.id: of_every_evaluator[criterion.id] for criterion in criteria}
    evaluators = tuple(evaluator_result(c, list(means[c.id].values()), findings) for c in criteria)
    scenarios = tuple(scenario_result(scenario, averaged, means) for scenario in findings.scenarios)
    checks, calls = check_results(scenarios, means.keys()), count_calls(scenarios)

    of_the_run = list(why.about_the_run(findings.judgements))
    reasons = [
        *of_the_run,
        *why.about_the_run(comparison.judgements if comparison else ()),
        *why.about_hard_gates(scenarios, averaged),
        *why.about_evaluators(evaluators, scenarios),
        *why.about_critical_scenarios(scenarios, averaged, means),
        *why.about_unused_gates(findings.run, evaluators, checks),
    ]
    has_failed = any(reason.verdict is Verdict.FAIL for reason in reasons)
    if of_the_run or has_failed:  # which says why the run stopped
        reasons = [reason for reason in reasons if not reason.stopped]
    reasons = reasons or list(why.about_coverage(findings, calls))
    reasons.sort(key=lambda reason: reason.verdict is not Verdict.FAIL)
    return Report(
        **{name: getattr(findings, name) for name in Findings.model_fields} | {"scenarios": scenarios},
        verdict=Verdict.worst(reason.verdict for reason in reasons),
        reasons=(*tools_that_really_ran(scenarios), *dict.fromkeys(reason.text for reason in reasons)),
        evaluators=evaluators,
        checks=checks,
        cost=cost_of(findings),
        tool_calls=calls,
        comparison=comparison,
    )
