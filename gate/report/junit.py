"""JUnit XML: a case for each scenario, and one for the verdict, so that no reader of it is greener than the gate."""

from xml.etree.ElementTree import Element, SubElement, tostring

from gate.model.results import Report, ScenarioResult, Verdict
from gate.report.digest import Shortfall, shortfalls
from gate.report.text import one_line, printable
from gate.report.wording import SKIPPED

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit(report: Report) -> bytes:
    """The content of junit.xml."""
    root = Element("testsuites", name="agentcore-eval", time=str(report.run.seconds))
    gate, scenarios = (SubElement(root, "testsuite", name=name) for name in ("verdict", "scenarios"))
    verdict = SubElement(gate, "testcase", classname="verdict", name="gate")
    if report.verdict is not Verdict.PASS:
        tag = "failure" if report.verdict is Verdict.FAIL else "error"
        SubElement(verdict, tag, message=one_line(report.reasons[0])).text = printable("\n".join(report.reasons))
    not_passed = {item.scenario.id: item for item in shortfalls(report)}
    for scenario in report.scenarios:
        case = _case(scenario, report.run.dataset)
        if item := not_passed.get(scenario.id):
            case.append(_outcome(item, run_passed=report.verdict is Verdict.PASS))
        scenarios.append(case)
    for element in (root, gate, scenarios):
        element.attrib |= {name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()}
    return f"<?xml version='1.0' encoding='utf-8'?>\n{tostring(root, 'unicode')}\n".encode()


def _case(scenario: ScenarioResult, suite_file: str | None) -> Element:
    seconds = sum(turn.seconds or 0 for trial in scenario.trials for turn in trial.turns)
    case = Element("testcase", classname="scenarios", name=one_line(scenario.id), time=f"{seconds:.3f}")
    if suite_file and scenario.line:
        case.attrib |= {"file": one_line(scenario.file or suite_file), "line": str(scenario.line)}
    case.tail = "\n"
    return case


def _outcome(item: Shortfall, *, run_passed: bool) -> Element:
    """Why a scenario did not pass. A run that passes has no failure or error, since those would fail a dashboard."""
    if item.scenario.skipped:
        return Element("skipped", message=SKIPPED)
    if not item.failed:
        message = one_line(f"Undecided: {', '.join(item.undecided)}")
        outcome = Element("skipped" if run_passed else "error", message=message)
    elif run_passed:
        outcome = Element("system-out")
    else:
        outcome = Element("failure", message=one_line(", ".join(item.names)))
    outcome.text = printable(item.why)
    return outcome
