"""What live and stored runs share: choosing the scenarios, scoring them, and what is archived."""

from collections.abc import Iterable, Mapping

from gate.archive import contents
from gate.clients.bundle import Clients
from gate.engine.measurement import Measurement, Parts
from gate.engine.plan import Mode, Plan
from gate.engine.scorer import Scorer
from gate.engine.trials import Trials
from gate.judges.cache import AnswerCache
from gate.model.redaction import Redactor
from gate.model.results import Findings, Run
from gate.model.values import Json
from gate.report.folder import OutputFolder
from gate.suite.cases import Dataset
from gate.suite.select import chosen, in_shard


class SuiteRun(Measurement):
    """A measurement that scores a suite's scenarios one trial at a time."""

    def __init__(
        self,
        plan: Plan,
        dataset: Dataset,
        clients: Clients,
        redactor: Redactor,
        folder: OutputFolder,
        parts: Parts,
        earlier_answers: Mapping[str, Json] = {},
    ) -> None:
        settings = plan.settings
        self.plan, self.dataset, self._redactor, self._folder = plan, dataset, redactor, folder
        self._wanted = chosen(dataset.cases, settings.only)
        self.selected = [case for case in self._wanted if in_shard(case, settings.shard)]
        self.answers = AnswerCache(records=bool(settings.archive or settings.shard), earlier=dict(earlier_answers))
        self.scorer = Scorer(
            settings,
            dataset,
            clients,
            self.answers,
            parts.judge,
            is_live=plan.mode is Mode.LIVE,
            project=plan.config.folder,
        )
        # Read now, since the files may be edited while the run goes on.
        self._suite_files = (
            contents.suite_files(plan.dataset, settings.prompts) | dict(plan.downloaded) if settings.archive else {}
        )

    def judging(self) -> contents.Judging:
        return contents.judging_of(self.plan.settings, self.answers.given, self._redactor)

    def _describe_run(self, **particulars: Json) -> Run:
        settings = self.plan.settings
        return self.plan.describe_run(
            dataset=str(self.dataset.path) if self.dataset.path else None,
            other_files=tuple(map(str, self.dataset.paths[1:])),
            exam=self.dataset.fingerprint,
            repeats=settings.repeats,
            left_out=len(self.dataset.cases) - len(self._wanted),
            expects_tools=bool(settings.mcp_runtime_arn or settings.mcp_url),
            agent_price=settings.agent_price,
            **particulars,
        )

    def _findings(self, trials: Trials, **particulars: Json) -> Findings:
        if self.plan.settings.shard:  # for the merge to archive
            self._folder.write(contents.JUDGING, self.judging().packed())
        findings = trials.findings(self._describe_run(**particulars))
        if not findings.run.other_files:
            return findings
        files = {case.id: str(case.path) for case in self.selected if case.path}
        return findings.replace(scenarios=tuple(s.replace(file=files.get(s.id)) for s in findings.scenarios))

    def _archive_files(self, findings: Findings, traces: Iterable[bytes]) -> Mapping[str, bytes]:
        return self._suite_files | contents.files_of(findings, self.judging(), contents.packed(traces))
