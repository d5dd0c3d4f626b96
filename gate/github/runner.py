"""The runner's log, workflow commands, outputs and job summary."""

import secrets
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from gate.model.results import Report, Verdict
from gate.report.digest import worth_reading
from gate.report.plain import plain_lines
from gate.report.text import one_line, printable, without_commands

ANNOTATIONS = 7  # GitHub shows ten of a kind, and the verdict's reasons need the rest
PROGRESS_EVERY = 15.0


def read_inputs(environment: Mapping[str, str]) -> dict[str, str]:
    """The action's inputs that are not blank. A name may have underscores, since a shell drops those with a hyphen."""
    given = (
        (key[6:].lower().replace("_", "-"), value) for key, value in environment.items() if key.startswith("INPUT_")
    )
    return {name: value for name, value in given if value.strip()}


class Runner:
    """Writes to the job's log and files, in such a way that no text can become a workflow command."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._last_progress = time.monotonic()

    def info(self, message: str) -> None:
        # The runner obeys :: at the start of a line.
        self._print("| " + without_commands(printable(message).replace("\n", " ")))

    def warn(self, message: str) -> None:
        self._annotate("warning", message)

    def error(self, message: str) -> None:
        self._annotate("error", message, title="Bad input")

    def mask(self, secret: str) -> None:
        self._print(f"::add-mask::{_escaped(secret)}")

    def progress(self, done: int, total: int) -> None:
        if time.monotonic() - self._last_progress > PROGRESS_EVERY:
            self._last_progress = time.monotonic()
            self.info(f"{done} of {total} trials are scored.")

    def show(self, report: Report) -> None:
        for line in plain_lines(report):
            self.info(line)
        for number, reason in enumerate(report.reasons):
            if number < 10 - ANNOTATIONS:
                self._annotate("error", reason, title=f"Agent evaluation: {report.verdict}")
            else:
                self.info(reason)
        located = [item for item in worth_reading(report) if item.scenario.line] if report.run.dataset else []
        for item in located[:ANNOTATIONS]:
            level = (
                "error" if report.verdict is not Verdict.PASS and item.scenario.status is Verdict.FAIL else "warning"
            )
            place = {
                "file": self.in_workspace(Path(str(item.scenario.file or report.run.dataset))),
                "line": str(item.scenario.line),
            }
            self._annotate(level, f"{', '.join(item.names[:4])}. {item.why}", title=item.scenario.id, **place)

    def set_outputs(self, outputs: Mapping[str, str]) -> None:
        end = f"end_{secrets.token_hex(16)}"
        lines = (
            f"{name}<<{end}\n{value}\n{end}\n" if {"\r", "\n"} & set(value) else f"{name}={value}\n"
            for name, value in outputs.items()
        )
        self._append("GITHUB_OUTPUT", "".join(lines))

    def summarise(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown)

    def in_workspace(self, path: Path) -> str:
        """The path from the workspace, which later steps see at another place than the container does."""
        workspace, path = Path(self._environment.get("GITHUB_WORKSPACE", "")).resolve(), path.resolve()
        return (path.relative_to(workspace) if path.is_relative_to(workspace) else path).as_posix()

    def _append(self, variable: str, text: str) -> None:
        if path := self._environment.get(variable):
            try:
                with Path(path).open("a", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                self.warn(f"{variable} cannot be written: {error.strerror}.")

    def _annotate(self, level: str, message: str, **properties: str) -> None:
        listed = ",".join(
            f"{key}={_escaped(one_line(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in properties.items()
        )
        self._print(without_commands(f"::{level} {listed}".rstrip() + "::" + _escaped(one_line(message, 4000))))

    @staticmethod
    def _print(line: str) -> None:
        sys.stdout.write(line + "\n")
        sys.stdout.flush()


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
