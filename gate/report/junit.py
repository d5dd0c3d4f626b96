"""JUnit XML: a case for each scenario, and one for the verdict, so that no reader of it is greener than the gate."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gate.model.results import Report, Verdict
from gate.report.digest import shortfalls
from gate.report.text import one_line, printable

_TAGS: dict[Verdict | None, str] = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "error"}


def junit(report: Report) -> bytes:
    root = Element("testsuites", name="agentcore-eval", time=str(report.run.seconds))
    gate, scenarios = (SubElement(root, "testsuite", name=name) for name in ("verdict", "scenarios"))
    verdict = SubElement(gate, "testcase", classname="verdict", name="gate")
    if tag := _TAGS.get(report.verdict):
        SubElement(verdict, tag, message=one_line(report.reasons[0])).text = printable("\n".join(report.reasons))
    not_passed = {item.scenario.id: item for item in shortfalls(report)}
    for scenario in report.scenarios:
        seconds = sum(turn.seconds or 0 for trial in scenario.trials for turn in trial.turns)
        case = SubElement(
            scenarios, "testcase", classname="scenarios", name=one_line(scenario.id), time=f"{seconds:.3f}"
        )
        if report.run.dataset and scenario.line:
            case.attrib |= {"file": one_line(scenario.file or report.run.dataset), "line": str(scenario.line)}
        if item := not_passed.get(scenario.id):
            # A scenario may fall short of a mean that the suite still reaches, which fails nothing.
            tag = "system-out" if report.verdict is Verdict.PASS else _TAGS[scenario.status]
            message = {} if tag == "system-out" else {"message": one_line(", ".join(item.names))}
            SubElement(case, tag, message).text = printable(item.why)
    for element in (root, gate, scenarios):
        counted = {"tests": "testcase", "failures": "failure", "errors": "error"}
        element.attrib |= {name: str(sum(1 for _ in element.iter(tag))) for name, tag in counted.items()}
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))
