"""What a check's file imports, found by reading it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gate.parsing.formats import read_text

MOST_FILES = 2000
_CONFIG_FILE = "agentcore-eval.y*ml"  # not imported, since the Lambda evaluator leaves gate.config out


@dataclass(frozen=True)
class Code:
    """A check's file and the user's own modules that it imports, directly or not."""

    path: Path
    roots: tuple[Path, ...]  # the folders that imports start at: the file's own, then the project's
    texts: tuple[tuple[Path, str], ...]  # the check's own file comes first
    own_names: frozenset[str]  # of the top-level modules among those
    libraries: frozenset[str]  # every other top-level module that is imported unconditionally
    imports_late: bool  # whether a function imports one of the user's modules when it runs

    @classmethod
    def at(cls, path: Path, project: Path) -> "Code":
        """Raises ValueError if a file is not Python."""
        path, project = path.resolve(), project.resolve()
        roots = _roots(path, project)
        texts, waiting = {path: read_text(path)}, [path]
        own_names, libraries, imports_late = set[str](), set[str](), False
        while waiting:
            file = waiting.pop()
            for name, level, is_optional, is_late in _imports(parsed(texts[file], file)):
                places = [file.parents[level - 1]] if level else roots
                found = next(filter(None, (_files_of(name, place) for place in places)), [])
                top = name.partition(".")[0]
                if not level and (found or not is_optional):
                    (own_names if found else libraries).add(top)
                imports_late |= bool(found) and is_late
                waiting += (new := [each for each in found if each not in texts])
                texts |= {each: read_text(each) for each in new}
            if len(texts) > MOST_FILES:
                raise ValueError(f"{path.name} imports more than {MOST_FILES:,} of the project's files")
        return cls(
            path, roots, tuple(texts.items()), frozenset(own_names), frozenset(libraries - own_names), imports_late
        )


def _roots(path: Path, project: Path) -> tuple[Path, ...]:
    """The file's folder, then the project's. The nearest config file marks a project too, wherever the gate runs."""
    configured = [folder for folder in path.parents if any(folder.glob(_CONFIG_FILE))][:1]
    places = (place for folder in (*configured, project) for place in (folder, folder / "src"))
    return tuple(dict.fromkeys(root for root in (path.parent, *places) if root.is_dir()))


def parsed(text: str, path: Path) -> ast.Module:
    try:
        return ast.parse(text, path.name)
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"{path.name} does not compile: {error}") from None


def _imports(node: ast.AST, is_optional: bool = False, is_late: bool = False) -> Iterator[tuple[str, int, bool, bool]]:
    """Each dotted name that may be a module, its leading dots, and whether it is conditional or in a function."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, 0, is_optional, is_late) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield ".".join(filter(None, (node.module, alias.name))), node.level, is_optional, is_late
    is_optional |= isinstance(node, ast.Try | ast.If)
    is_late |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _imports(child, is_optional, is_late)


def _files_of(name: str, folder: Path) -> list[Path]:
    """The files that importing a dotted name from a folder would run."""
    files: list[Path] = []
    for part in name.split("."):
        if not (folder / part / "__init__.py").is_file() and (folder / f"{part}.py").is_file():
            return [*files, folder / f"{part}.py"]
        folder /= part
        files += [folder / "__init__.py"] if (folder / "__init__.py").is_file() else []
    return files
