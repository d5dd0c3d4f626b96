"""What a check's function can be seen to do, without running it."""

import ast
from collections.abc import Iterable, Iterator

Functions = dict[str, list[ast.FunctionDef]]
_ALWAYS_TRUE = (ast.Tuple, ast.GeneratorExp, ast.Lambda, ast.JoinedStr)
_CATCHES_ASSERTS = {"AssertionError", "Exception", "BaseException"}


def functions_in(modules: Iterable[ast.Module]) -> Functions:
    found: Functions = {}
    for node in (node for module in modules for node in ast.walk(module)):
        if isinstance(node, ast.FunctionDef):
            found.setdefault(node.name, []).append(node)
    return found


def passes_by_ending(function: ast.FunctionDef, functions: Functions) -> bool:
    """Whether a function that returns nothing has passed: it asserts, and has not just forgotten a `return`."""
    return not _returns_a_value(function) and any(map(_asserts, _with_helpers(function, functions)))


def names_tool_calls(function: ast.FunctionDef) -> bool:
    """Whether a function plainly reads tool calls. Any other way of reading them is caught when it runs."""
    attributes = (node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute))
    keys = (node.value for node in ast.walk(function) if isinstance(node, ast.Constant))
    return "tool_calls" in (*attributes, *keys)


def idle_statements(function: ast.FunctionDef, functions: Functions) -> Iterator[str]:
    """A sentence on each statement that looks like a test and cannot fail, in a function or its asserting helpers."""
    for each in _with_helpers(function, functions):
        is_a_test = each is function or any(isinstance(node, ast.Assert) for node in ast.walk(each))
        for node in _own_nodes(each) if is_a_test else ():
            if isinstance(node, ast.stmt) and (flaw := _why_idle(node, functions)):
                yield f"line {node.lineno}, in {each.name}, cannot fail: {flaw}"


def _why_idle(statement: ast.stmt, functions: Functions) -> str | None:
    if isinstance(statement, ast.Assert) and _is_always_true(statement.test):
        return "what it asserts is always true. Look for stray parentheses, or an `or` with a bare value"
    if isinstance(statement, ast.Expr) and _is_an_answer(statement.value, functions):
        return "its result is thrown away. Put `assert` before it"
    if isinstance(statement, ast.Try) and any(map(_asserts, statement.body)):
        return "its `except` hides a failed assert" if any(map(_hides_asserts, statement.handlers)) else None
    return None


def _is_always_true(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return any(map(_is_always_true, test.values))
    return bool(test.value) if isinstance(test, ast.Constant) else isinstance(test, _ALWAYS_TRUE)


def _is_an_answer(value: ast.expr, functions: Functions) -> bool:
    """Whether an expression is worth only its result, as a comparison is, or a helper that never asserts."""
    if isinstance(value, ast.Call) and isinstance(value.func, ast.Name):
        helpers = functions.get(value.func.id, [])
        reached = (each for helper in helpers for each in _with_helpers(helper, functions))
        only_answers = bool(helpers) and all(map(_returns_a_value, helpers)) and not any(map(_asserts, reached))
        return only_answers or value.func.id in ("all", "any", "isinstance")
    if isinstance(value, ast.BoolOp):
        return _is_an_answer(value.values[-1], functions)
    return isinstance(value, ast.Compare | ast.UnaryOp)


def _hides_asserts(handler: ast.ExceptHandler) -> bool:
    caught = {node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)} if handler.type else None
    does_nothing = all(isinstance(node, ast.Pass) or _is_a_print(node) for node in handler.body)
    return does_nothing and (caught is None or bool(caught & _CATCHES_ASSERTS))


def _is_a_print(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and _called_name(statement.value) == "print"


def _asserts(code: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise)
        or _called_name(node).lower().startswith("assert")
        or _called_name(node) in ("fail", "raises")
        for node in ast.walk(code)
    )


def _returns_a_value(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in _own_nodes(function))


def _with_helpers(function: ast.FunctionDef, functions: Functions) -> Iterator[ast.FunctionDef]:
    """The function, and each of the user's that it may call, directly or not."""
    waiting, seen = [function], {function.name}
    while waiting:
        yield (current := waiting.pop())
        for called in dict.fromkeys(map(_called_name, ast.walk(current))):
            if called not in seen:
                seen.add(called)
                waiting += functions.get(called, [])


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a function, without those of the functions that it defines."""
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            yield node
            yield from _own_nodes(node)


def _called_name(node: ast.AST) -> str:
    called = node.func if isinstance(node, ast.Call) else None
    return called.id if isinstance(called, ast.Name) else called.attr if isinstance(called, ast.Attribute) else ""
