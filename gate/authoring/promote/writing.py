"""Writing a new suite file, in YAML or JSON."""

import json
from pathlib import Path

import yaml

from gate.model.values import Document
from gate.suite.load import suite_in

_WIDTH = 116


class _Dumper(yaml.SafeDumper):
    """YAML as people write it: lists are indented, and nothing is an alias."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True


class _OneLine(dict[str, object]):
    """A mapping that is written between braces."""


_Dumper.add_representer(
    _OneLine, lambda dumper, mapping: dumper.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=True)
)


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _text)


def new_suite(path: Path, settings: Document, scenarios: list[Document], heading: str = "") -> bytes:
    """The content of a new file with these settings and scenarios, proved to load as a suite at `path`."""
    tree = settings | {"scenarios": list(map(_with_one_line_checks, scenarios))}
    comment = "".join(f"# {line}\n" for line in heading.splitlines())
    if path.suffix.lower() == ".json":
        text = json.dumps(tree, indent=2, ensure_ascii=False) + "\n"
    else:
        text = comment + yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_WIDTH)
    suite_in(text.encode(), path.name, path)
    return text.encode()


def _with_one_line_checks(scenario: Document) -> Document:
    lists = [key for key in ("checks", "expected_effects") if key in scenario]
    return scenario | {key: list(map(_OneLine, scenario[key])) for key in lists}
