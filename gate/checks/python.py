"""The check that runs the user's own Python function."""

import pickle
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from gate.checks.base import Check
from gate.checks.outcomes import Failed, Unmeasured
from gate.checks.subject import Subject
from gate.parsing.formats import read_text


class Python(Check):
    """A function of the user's own, which may read any part of the subject."""

    verb = "python"

    python: str = Field(description="file.py:function, which is given the subject and returns a truth value.")
    _source: str = PrivateAttr("")

    @model_validator(mode="after")
    def _read_source(self, info: ValidationInfo) -> Self:
        """The file is read once, when the suite loads. A packaged evaluator gives its text as `functions`."""
        context = info.context or {}
        packaged = context.get("functions", {}).get(self.file)
        self._source = self._source or packaged or _source_of(self.python, context.get("folder", Path()))
        return self

    @property
    def file(self) -> str:
        return self.python.rpartition(":")[0]

    @property
    def source(self) -> str:
        return self._source

    @property
    def needs_trace(self) -> bool:
        return True

    @property
    def needs_artifacts(self) -> bool:
        return True

    def verify(self, subject: Subject) -> None:
        subject.require_readable()
        function = self.python.rpartition(":")[2]
        try:
            own_copy = pickle.loads(pickle.dumps(subject.full_document))  # several times as fast as deepcopy
            answer = _namespace(self.source, self.file)[function](own_copy)
        except (Exception, SystemExit) as error:
            raise Unmeasured(f"{self.python} raised {type(error).__name__}.", str(error)) from None
        holds, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
        if not isinstance(holds, bool):
            raise Unmeasured(f"{self.python} should return True or False, alone or with a reason.")
        if not holds:
            raise Failed(str(reason) or f"{self.python} does not hold.")


def _source_of(reference: str, folder: Path) -> str:
    file, _, function = reference.rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise ValueError(f"python: write {reference!r} as file.py:function")
    source = read_text(folder / file)
    try:
        names = compile(source, file, "exec").co_names
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"python: {file} does not compile: {error}") from None
    if function not in names:
        raise ValueError(f"python: {file} defines no {function}")
    return source


@cache
def _namespace(source: str, file: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, file, "exec", dont_inherit=True), namespace)
    return namespace
