"""The check that runs the user's own Python function."""

import ast
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NoReturn, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from gate.checks.base import Check
from gate.checks.outcomes import Failed, Undetermined, Unmeasured
from gate.checks.python import failures, loading, reading
from gate.checks.python.imports import Code, parsed
from gate.checks.python.subject import UnknownCalls, typed_copy
from gate.checks.subject import TrialSubject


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

    def verify(self, subject: TrialSubject) -> None:
        subject.require_readable()
        self._verify_knowing(subject, subject.untraced)
        if subject.turns and (subject.abandoned_calls or subject.abandoned_gap):
            self._verify_with_abandoned_calls(subject)

    def _verify_with_abandoned_calls(self, subject: TrialSubject) -> None:
        """Calls in a try that crashed did happen. Only the function knows whether they matter, so it is asked again."""
        first, *rest = subject.turns
        calls = (*(made.call for made in subject.abandoned_calls), *first.tool_calls)
        whole = replace(subject, turns=(first.replace(tool_calls=calls), *rest))
        whole.require_readable()
        try:
            self._verify_knowing(whole, subject.untraced or subject.abandoned_gap)
        except Failed as failure:
            cause = f"{self.python} holds only without the tool calls of a try that crashed. Fix the crash."
            raise Undetermined(cause, str(failure)) from None

    def _verify_knowing(self, subject: TrialSubject, gap: str | None) -> None:
        """`gap` says why the tool calls are not known. If the function then uses them, its answer does not count."""
        uses: list[str] = []

        def on_use() -> NoReturn:
            uses.append(str(gap))
            raise LookupError(gap)

        try:
            self._call(typed_copy(subject.full_document, UnknownCalls(on_use) if gap else None))
        finally:
            if uses:  # even if the function caught the error
                raise Unmeasured(uses[0])

    def _call(self, subject: object) -> None:
        function = self.function
        try:
            with loading.running(function.code):
                answer = function.call(subject)
        except AssertionError as error:
            raise Failed(failures.explained(error, function.code)) from None
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # pytest's own outcomes are not Exceptions
            place = failures.place_of(error, function.code)
            if (pytest := sys.modules.get("pytest")) and isinstance(error, pytest.fail.Exception):
                raise Failed(f"{error} ({place})") from None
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
    written = _definitions(function, name, functions)
    passes_by_ending = bool(written) and all(reading.passes_by_ending(each, functions) for each in written)
    for each in written if passes_by_ending else ():
        if flaw := next(reading.idle_statements(each, functions), None):
            raise ValueError(flaw)
    return _Function(code, function, passes_by_ending, needs_trace=any(map(reading.names_tool_calls, written)))


def _definitions(function: object, name: str, functions: reading.Functions) -> list[ast.FunctionDef]:
    """The source of what a name stands for. Of several functions with one name, any may be the one that is called."""
    if isinstance(function, partial):
        return _definitions(function.func, "", functions)
    return functions.get(name) or functions.get(getattr(function, "__name__", "__call__"), [])
