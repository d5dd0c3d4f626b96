"""Running a check's file as a module, with its neighbours and the project on the import path."""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from gate.checks.python.imports import Code
from gate.model.values import fingerprint

_lock = threading.RLock()
_imported_for_checks: set[str] = set()  # the modules that are in sys.modules only because a check asked for them
_modules_of: dict[Code, dict[str, ModuleType]] = {}


@contextmanager
def _importing_for(code: Code) -> Iterator[None]:
    """Let imports find this code's own modules, and not those of the same name beside another check.

    Nothing stays on sys.path, and a file that was edited since an earlier run is read again.
    """
    with _lock:
        path, own = sys.path, _modules_of.setdefault(code, {})
        for name in _imported_for_checks:
            sys.modules.pop(name, None)
        _imported_for_checks.clear()
        before = set(sys.modules)
        sys.modules.update({name: module for name, module in own.items() if name not in before})
        sys.path, writes_none, sys.dont_write_bytecode = [*map(str, code.roots), *path], sys.dont_write_bytecode, True
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.path, sys.dont_write_bytecode = path, writes_none
            added = {name for name in sys.modules.keys() - before if name.partition(".")[0] in code.own_names}
            own |= {name: sys.modules[name] for name in added}
            _imported_for_checks.update(added)


def running(code: Code) -> AbstractContextManager[None]:
    """The context in which one of the code's functions is called."""
    return _importing_for(code) if code.imports_late else nullcontext()


@cache
def module_of(code: Code) -> ModuleType:
    """The check's file, run once. Raises ValueError with whatever keeps it from running."""
    module = ModuleType(f"agentcore_eval_check_{fingerprint(str(code.path), code.texts[0][1])}")
    module.__file__ = str(code.path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look a class's module up there
    try:
        with _importing_for(code):
            if missing := sorted(name for name in code.libraries if name not in sys.modules and not find_spec(name)):
                raise ModuleNotFoundError(name=missing[0])
            _refuse_shadowed_modules(code)
            exec(compile(code.texts[0][1], code.path, "exec", dont_inherit=True, optimize=0), vars(module))
    except ModuleNotFoundError as error:
        raise ValueError(
            f"{code.path.name} needs the module {error.name}, which is not installed where the gate runs. Install it "
            "beside the gate; the action's container has only the gate's own packages, so use the command there"
        ) from None
    except (Exception, SystemExit) as error:
        raise ValueError(f"{code.path.name} cannot be imported: {type(error).__name__}: {error}") from None
    return module


def _refuse_shadowed_modules(code: Code) -> None:
    """Python would hand over the module that is already loaded, and the check would run the wrong code."""
    for name in code.own_names & sys.modules.keys():
        places = getattr(sys.modules[name], "__path__", None) or [getattr(sys.modules[name], "__file__", None) or "/"]
        if not any(Path(place).resolve().parent in code.roots for place in places):
            raise ImportError(f"another module named {name} is already loaded. Rename yours")
