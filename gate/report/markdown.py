"""The comment and the job summary. Whatever a template prints is escaped, unless a filter has done so."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup
from pydantic import BaseModel

from gate.model.errors import BadInput
from gate.model.results import Kind, Report
from gate.parsing.formats import read_text
from gate.report import digest, wording
from gate.report.redacted import without_text
from gate.report.tallies import tallies
from gate.report.templating import TEMPLATES, CompiledTemplates
from gate.report.text import markdown_code, markdown_prose
from gate.verdict.cost import cost_phrases
from gate.verdict.scores import shown

COMMENT_LIMIT = 65_000  # bytes; GitHub takes 65,536 characters, and the marker needs room
ROWS = (100, 30, 10, 3, 0)  # for each table, tried in turn until the comment fits
WORST_SHOWN = 10
_OF_EVERY_MODEL = frozenset(dir(BaseModel))
ICONS = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️", "error": "⚠️", "undetermined": "⚠️", "not covered": "➖"}


def _escaped(value: object) -> Markup:
    return value if isinstance(value, Markup) else Markup(markdown_prose(str(value)))


class _Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: object, attr: str, value: object) -> bool:
        """Whether a template may read an attribute.

        Every model inherits methods that read files and unpickle, so a template gets none of pydantic's.
        """
        inherited = isinstance(obj, BaseModel) and attr in _OF_EVERY_MODEL
        return not inherited and super().is_safe_attribute(obj, attr, value)


@cache
def comment_environment() -> _Sandbox:
    environment = _Sandbox(
        loader=FileSystemLoader(TEMPLATES),
        bytecode_cache=CompiledTemplates(Path(__file__)),
        autoescape=True,
        finalize=_escaped,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "code": lambda text, most=300: Markup(markdown_code(str(text or ""), most)),
        "score": shown,
        "icon": ICONS.get,
        "state": wording.state_of,
        "evaluator_score": wording.evaluator_score,
        "why_no_reply": wording.why_no_reply,
    }
    return environment


@dataclass(frozen=True)
class Markdown:
    """The writer of the comment, from the standard template or the user's own."""

    show_text: bool = True
    run_url: str | None = None
    own_template: Path | None = None

    @cached_property
    def _template(self) -> Template:
        if not self.own_template:
            return comment_environment().get_template("comment.md.j2")
        try:
            return comment_environment().from_string(read_text(self.own_template))
        except TemplateSyntaxError as error:
            raise BadInput(f"template: {self.own_template}, line {error.lineno}: {error.message}") from None

    def check_template(self) -> None:
        assert self._template

    def render(self, report: Report, warn: Callable[[str], None]) -> str:
        if not self.own_template:
            return self._fitted(report)
        try:
            return self._fitted(report)
        except Exception as error:  # a user's template can fail in any way, and must not cost them the comment
            warn(
                f"template: {self.own_template} failed, so the standard comment is used. {type(error).__name__}: "
                f"{error}"
            )
            return Markdown(self.show_text, self.run_url).render(report, warn)

    def _fitted(self, report: Report) -> str:
        """The comment with as many rows as GitHub's limit allows."""
        counts = digest.stubs_and_simulations(report)
        report = report if self.show_text else without_text(report)
        tools, access = digest.access_table(report)
        shortfalls, advisory = digest.worth_reading(report), digest.advisory_answers(report)
        caveats = [*digest.caveats(report), *counts]
        check_tallies = tallies(report)
        for rows in ROWS:
            text = self._template.render(
                report=report,
                caveats=caveats,
                worst=shortfalls[: min(rows, WORST_SHOWN)],
                unwell=len(shortfalls),
                advisory=advisory,
                flaky=digest.flaky(report),
                never_passed=digest.never_passed(report),
                lower=digest.lower_scores(report),
                tools=tools[:rows],
                access=access,
                cost=cost_phrases(report.cost),
                kinds=Kind,
                tallies=check_tallies,
                rows=rows,
                show_text=self.show_text,
                run_url=self._link,
            )
            if len(text.encode()) <= COMMENT_LIMIT:
                return text.strip() + "\n"
        raise ValueError(f"it is longer than {COMMENT_LIMIT:,} bytes")

    def refusal(self, message: str, commit: str | None) -> str:
        return (
            comment_environment()
            .get_template("bad_input.md.j2")
            .render(message=Markup(markdown_prose(message, 4000)), commit=commit, run_url=self._link)
            + "\n"
        )

    @property
    def _link(self) -> Markup | None:
        return Markup(self.run_url) if self.run_url else None
