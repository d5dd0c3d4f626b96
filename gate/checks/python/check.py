"""The check that runs the user's own Python function."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from gate.checks.base import Check
from gate.checks.outcomes import Failed, Unmeasured
from gate.checks.python import failures, loading, reading
from gate.checks.python.imports import Code, parsed
from gate.checks.python.subject import typed_copy
from gate.checks.subject import Subject


@dataclass(frozen=True)
class _Function:
    """A check's function, loaded and ready to call."""

    code: Code
    call: Callable[..., object]
    passes_by_ending: bool
    needs_trace: bool


class Python(Check):
    """A function of the user's own, which may read any part of the subject."""

    verb = "python"

    python: str = Field(
        description="file.py:function, which is given the subject, and asserts or returns a truth value."
    )
    _function: _Function | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        """The file is imported when the suite loads, so that a mistake in it costs no prompt."""
        if self._function:
            return self
        file, _, name = self.python.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise ValueError(f"python: write {self.python!r} as file.py:function")
        context = info.context if info.context is not None else {}
        path, read = context.get("folder", Path()) / file, context.setdefault("python files", {})
        try:
            if path not in read:
                read[path] = Code.at(path, context.get("project", Path()))
            self._function = _function_in(read[path], name)
        except ValueError as error:
            raise ValueError(f"python: {error}") from None
        return self

    @property
    def function(self) -> _Function:
        assert self._function
        return self._function

    @property
    def file(self) -> str:
        return self.python.rpartition(":")[0]

    @property
    def source(self) -> str:
        """The text of the file and of the neighbours that it imports. The project's code is what is under test."""
        code = self.function.code
        return "".join(text for path, text in code.texts if path.is_relative_to(code.path.parent))

    @property
    def needs_trace(self) -> bool:
        return self.function.needs_trace

    @property
    def needs_artifacts(self) -> bool:
        return True

    def verify(self, subject: Subject) -> None:
        function = self.function
        subject.require_readable()
        try:
            with loading.running(function.code):
                answer = function.call(typed_copy(subject.full_document))
        except AssertionError as error:
            raise Failed(failures.explained(error, function.code)) from None
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # pytest's own outcomes are not Exceptions
            place = failures.place_of(error, function.code)
            raise Unmeasured(f"{self.python} raised {type(error).__name__} ({place}).", str(error)) from None
        if answer is None and function.passes_by_ending:
            return
        holds, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
        if not isinstance(holds, bool):
            raise Unmeasured(f"{self.python} should assert, or else return True or False on every path.")
        if not holds:
            raise Failed(str(reason) or f"{self.python} does not hold.")


@cache
def _function_in(code: Code, name: str) -> _Function:
    function = getattr(loading.module_of(code), name, None)
    if not callable(function):
        raise ValueError(f"{code.path.name} defines no {name}")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise ValueError(
            f"{name} is async or a generator, so calling it would run none of it. Make it a plain function"
        )
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise ValueError(f"{name} should take one argument, the subject") from None
    if sys.flags.optimize and len(code.texts) > 1:
        raise ValueError("Python runs with -O or PYTHONOPTIMIZE, which skips the asserts of imported modules. Unset it")
    functions = reading.functions_in(parsed(text, path) for path, text in code.texts)
    # Of several functions with this name, any may be the one that is called.
    written = functions.get(getattr(function, "__name__", ""), [])
    return _Function(
        code,
        function,
        passes_by_ending=bool(written) and all(reading.passes_by_ending(each, functions) for each in written),
        needs_trace=not (written and all(map(reading.reads_only_replies, written))),
    )
