"""What a check's function can be seen to do, without running it."""

import ast
from collections.abc import Iterable

_WITHOUT_SPANS = {"prompt", "reply", "said", "json", "artifacts", "sources"}
Functions = dict[str, list[ast.FunctionDef]]


def functions_in(modules: Iterable[ast.Module]) -> Functions:
    found: Functions = {}
    for node in (node for module in modules for node in ast.walk(module)):
        if isinstance(node, ast.FunctionDef):
            found.setdefault(node.name, []).append(node)
    return found


def passes_by_ending(function: ast.FunctionDef, functions: Functions) -> bool:
    """Whether a function that returns nothing has passed: it asserts, and has not just forgotten a `return`."""
    nested = {inner for node in function.body for scope in _scopes(node) for inner in ast.walk(scope)}
    if any(isinstance(node, ast.Return) and node.value and node not in nested for node in ast.walk(function)):
        return False
    waiting, seen = [function], {function.name}
    while waiting:
        for node in ast.walk(waiting.pop()):
            called = _called_name(node)
            if isinstance(node, ast.Assert | ast.Raise) or called.lower().startswith("assert"):
                return True
            if called not in seen:
                seen.add(called)
                waiting += functions.get(called, [])
    return False


def reads_only_replies(function: ast.FunctionDef) -> bool:
    """Whether every use of the subject names a part that is known without spans."""
    parameters = [*function.args.posonlyargs, *function.args.args]
    if function.decorator_list or not parameters:
        return False

    def is_subject(node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == parameters[0].arg

    nodes = list(ast.walk(function))
    parts = [node.attr for node in nodes if isinstance(node, ast.Attribute) and is_subject(node.value)]
    parts += [ast.unparse(n.slice).strip("'") for n in nodes if isinstance(n, ast.Subscript) and is_subject(n.value)]
    return 0 < len(parts) == sum(map(is_subject, nodes)) and set(parts) <= _WITHOUT_SPANS


def _scopes(node: ast.AST) -> list[ast.AST]:
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.FunctionDef | ast.AsyncFunctionDef)]


def _called_name(node: ast.AST) -> str:
    called = node.func if isinstance(node, ast.Call) else None
    return called.id if isinstance(called, ast.Name) else called.attr if isinstance(called, ast.Attribute) else ""
