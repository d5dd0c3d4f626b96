"""report.html: one file that needs no network, and in which only its own script and style sheet can run."""

import base64
import hashlib
import io
from functools import cache
from pathlib import Path

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gate.model.results import Report
from gate.model.values import Document
from gate.report import digest, overview, wording
from gate.report.page_data import page_data
from gate.report.templating import TEMPLATES, CompiledTemplates
from gate.report.text import one_line, printable
from gate.verdict.cost import cost_phrases
from gate.verdict.scores import shown

PARTS = TEMPLATES / "report"
# They are joined into one module. Each uses only those before it.
SCRIPTS = (
    "elements.js",
    "data.js",
    "review.js",
    "quotes.js",
    "conversation.js",
    "findings.js",
    "baseline.js",
    "scenario.js",
    "table.js",
    "navigation.js",
)


def page(report: Report) -> bytes:
    """The content of report.html."""
    style, script = _joined("style.css"), _joined(*SCRIPTS)
    gates = overview.gates(report)
    tools, access = digest.access_table(report)
    pieces = (
        page_environment()
        .get_template("page.html.j2")
        .generate(
            report=report,
            caveats=digest.caveats(report),
            counts=digest.stubs_and_simulations(report),
            worst=overview.worst_scenarios(report),
            states=overview.scenario_states(report),
            gates=gates,
            classes=overview.classes(report, gates),
            gaps=overview.gaps(report, gates),
            trends=overview.trends(report),
            tools=tools,
            access=access,
            cost=cost_phrases(report.cost),
            style=style,
            script=script,
            data=map(_json_line, page_data(report)),
        )
    )
    written = io.BytesIO()
    written.writelines(piece.encode(errors="replace") for piece in pieces)
    return written.getvalue()


@cache
def page_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(PARTS),
        bytecode_cache=CompiledTemplates(Path(__file__)),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "score": shown,
        "evaluator_score": wording.evaluator_score,
        "state": wording.state_of,
        "counted": wording.counted,
        "one_line": one_line,
        "short": lambda name: name.removeprefix("Builtin."),
        "percent": lambda share: f"{min(max(share, 0), 1):.2%}",
        "hash_source": lambda text: f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'",
    }
    return environment


def _joined(*names: str) -> Markup:
    return Markup("\n".join((PARTS / name).read_text(encoding="utf-8") for name in names))


def _json_line(value: Document) -> Markup:
    """JSON without a <, so that no text can end the element that holds it."""
    return Markup(orjson.dumps(value).decode().replace("<", "\\u003c"))
