"""A suite's scenarios as pytest's tests. One run of the gate serves all that are selected."""

import glob
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from gate.api import FrontEnd, run_gate
from gate.clients.bundle import Clients
from gate.config.file import NAMES, with_config
from gate.config.settings import Settings, secrets_from_environment
from gate.engine.plan import Mode, make_plan
from gate.model.errors import BadInput, GateError
from gate.model.results import Report, ScenarioResult, Verdict
from gate.report.conversation import scenario_lines
from gate.report.plain import plain_lines
from gate.report.text import printable
from gate.suite.cases import Case
from gate.suite.select import chosen, in_shard


class SuitePlugin:
    """The hooks that add the scenarios, run the gate, and make its verdict pytest's."""

    def __init__(self, config: pytest.Config) -> None:
        named = config.getoption("agentcore_eval_config")
        places = (folder / name for folder in (Path.cwd(), config.rootpath) for name in NAMES)
        found = Path(named) if named else next(filter(Path.exists, places), None)
        if not found:
            raise pytest.UsageError(f"There is no {NAMES[0]} here. `agentcore-eval init` writes one.")
        self._config_file, self._folder = found.resolve(), Path.cwd()
        self._all: list[Case] = []
        self._selected: list[Case] = []
        self._is_named = False  # whether the command line names a suite file, and so leaves out the others
        self._results: dict[str, ScenarioResult] = {}
        self.report: Report | None = None
        self.blames_a_test = False  # whether one of the selected scenarios did not pass

    @cached_property
    def _inputs(self) -> dict[str, str]:
        path = self._config_file
        relative = path.relative_to(self._folder) if path.is_relative_to(self._folder) else path
        return secrets_from_environment() | {"config": str(relative)}

    @cached_property
    def _by_file(self) -> dict[Path, list[Case]]:
        """The scenarios that the config file selects, by the file that holds them."""
        try:
            plan = make_plan(Settings.from_inputs(with_config(self._inputs).inputs))
            with Clients(plan.settings.region) as clients:
                cases = chosen(plan.with_managed_dataset(clients).dataset.cases, plan.settings.only)
        except GateError as error:
            raise pytest.UsageError(str(error)) from None
        self._all = [case for case in cases if in_shard(case, plan.settings.shard)]
        if not self._all or plan.mode not in (Mode.LIVE, Mode.STORED):
            raise pytest.UsageError("--agentcore-eval needs a suite with scenarios. Use `agentcore-eval run` instead.")
        by_file: dict[Path, list[Case]] = {}
        for case in self._all:
            by_file.setdefault((case.path or self._config_file).resolve(), []).append(case)
        return by_file

    def pytest_sessionstart(self) -> None:
        self._by_file  # noqa: B018  # bad input is a usage error here, and would be a traceback during collection

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "SuiteFile | None":
        """A suite file that is named on the command line, as in `evals/suite.yaml::refund`."""
        if not (parent.session.isinitpath(file_path) and (cases := self._by_file.get(file_path.resolve()))):
            return None
        self._is_named = True
        return SuiteFile.from_parent(parent, path=file_path, cases=cases, plugin=self)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        if not self._is_named:
            for path, cases in self._by_file.items():
                items += session.genitems(SuiteFile.from_parent(session, path=path, cases=cases, plugin=self))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected = [item.case for item in session.items if isinstance(item, ScenarioTest)]

    def outcome_of(self, case: Case) -> tuple[Report, ScenarioResult | None]:
        """The run's report and the scenario's part in it. The first call runs the gate."""
        if not self.report:
            self.report = self._run()
            self._results = {scenario.id: scenario for scenario in self.report.scenarios}
            results = filter(None, (self._results.get(selected.id) for selected in self._selected))
            self.blames_a_test = any(r.status is not Verdict.PASS and not r.skipped for r in results)
        return self.report, self._results.get(case.id)

    def _run(self) -> Report:
        inputs = dict(self._inputs)
        if len(self._selected) < len(self._all):
            inputs["only"] = "\n".join(glob.escape(case.id).replace(",", "?") for case in self._selected)
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(self._folder)
                return run_gate(inputs, FrontEnd()).report
        except BadInput as error:
            pytest.exit(f"agentcore-eval: {error}", returncode=pytest.ExitCode.USAGE_ERROR)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Fail the session if the gate failed, even when the scenario at fault is marked skip or xfail."""
        if self.report and self.report.verdict is not Verdict.PASS and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report:
            terminalreporter.section("agentcore-eval")
            for line in (*plain_lines(self.report), *self.report.reasons):
                terminalreporter.line(printable(line))


class SuiteFile(pytest.File):
    """A suite file, as a module of tests."""

    def __init__(self, *, cases: list[Case], plugin: SuitePlugin, **node: Any) -> None:
        super().__init__(**node)
        self._cases, self._plugin = cases, plugin

    def collect(self) -> Iterator["ScenarioTest"]:
        return (ScenarioTest.from_parent(self, name=case.id, case=case, plugin=self._plugin) for case in self._cases)


class ScenarioTest(pytest.Item):
    """One scenario. The tests are all green exactly when the gate's verdict is a pass."""

    def __init__(self, *, case: Case, plugin: SuitePlugin, **node: Any) -> None:
        super().__init__(**node)
        self.case, self._plugin = case, plugin
        self.extra_keyword_matches.update(case.scenario.tags)

    def runtest(self) -> None:
        report, result = self._plugin.outcome_of(self.case)
        if result and result.skipped:
            pytest.skip("The run was already sure to fail.")
        if result and result.status is not Verdict.PASS:
            if report.verdict is Verdict.PASS:
                pytest.xfail("It fell short, and the suite as a whole still meets its thresholds.")
            pytest.fail("\n".join(scenario_lines(result)), pytrace=False)
        if report.verdict is not Verdict.PASS and not self._plugin.blames_a_test:
            # Such as a regression against the baseline, or an agent that never started.
            reasons = [*report.reasons, *(judgement.reason for judgement in report.judgements)]
            pytest.fail("\n".join([f"The run's verdict is {report.verdict}.", *dict.fromkeys(reasons)]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.path, self.case.line and self.case.line - 1, f"scenario {self.name}"
