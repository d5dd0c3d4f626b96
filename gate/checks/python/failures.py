"""The words for a failed `assert`, or another error, in a check's code."""

import ast
import traceback
from pathlib import Path

from gate.checks.python.imports import Code, parsed
from gate.checks.python.subject import SubjectTurn, UnknownCalls
from gate.model.values import shortened

# Far more than is shown, so that no secret is cut in two before it is redacted.
LONGEST_VALUE = 20_000


def place_of(error: BaseException, code: Code) -> str:
    """The last line of the user's own that an error passed through."""
    own = {str(path) for path, _ in code.texts}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own]
    return f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else code.path.name


def explained(error: AssertionError, code: Code) -> str:
    """The assertion's message, or else the statement with the values of the variables in it."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    path = Path(frame.f_code.co_filename)
    if str(error) or (text := dict(code.texts).get(path)) is None:
        return f"{error} ({place_of(error, code)})".strip()
    asserts = (node for node in ast.walk(parsed(text, path)) if isinstance(node, ast.Assert))
    if not (failed := next((node for node in asserts if node.lineno <= line <= (node.end_lineno or 0)), None)):
        return f"An assertion failed ({place_of(error, code)})."
    names = dict.fromkeys(node.id for node in ast.walk(failed) if isinstance(node, ast.Name))
    values = {name: frame.f_locals[name] for name in names if name in frame.f_locals}
    left_out = (SubjectTurn, UnknownCalls)
    shown = [
        f"{name} = {shortened(repr(v), LONGEST_VALUE)}" for name, v in values.items() if not isinstance(v, left_out)
    ]
    return f"{ast.unparse(failed)} failed ({place_of(error, code)})" + (f", with {', '.join(shown)}." if shown else ".")
