"""The parts of action.yml and docs/inputs.md that follow from the settings. `make inputs` writes them."""

import re
from pathlib import Path

import yaml

from gate.config.settings import INPUTS, default_of

ROOT = Path(__file__).parents[1]
FROM_THE_RUNNER = {"github-token": "${{ github.token }}", "comment-key": "${{ strategy.job-index }}"}


def defaults():
    return {name: FROM_THE_RUNNER.get(name) or default_of(name) for name in INPUTS}


def action_yml():
    """The runner passes a declared default as if it had been typed, so only those that it works out are declared."""
    inputs = {
        name: {"description": field.description + (f" The default is {default_of(name)}." if default_of(name) else "")}
        | ({"default": FROM_THE_RUNNER[name]} if name in FROM_THE_RUNNER else {})
        for name, field in INPUTS.items()
    }
    block = yaml.safe_dump({"inputs": inputs}, sort_keys=False, width=116)
    return re.sub(r"^inputs:\n.*?(?=^outputs:)", lambda _: block, (ROOT / "action.yml").read_text(), flags=re.S | re.M)


def inputs_md():
    rows = [
        f"| `{name}` | {INPUTS[name].description} | {default and f'`{default}`'} |\n"
        for name, default in defaults().items()
    ]
    table = "| Input | Meaning | Default |\n|---|---|---|\n" + "".join(rows)
    return re.sub(
        r"^\| Input \|.*\n(\|.*\n)*", lambda _: table, (ROOT / "docs/inputs.md").read_text(), count=1, flags=re.M
    )


GENERATED = {"action.yml": action_yml, "docs/inputs.md": inputs_md}

if __name__ == "__main__":
    for file, content in GENERATED.items():
        (ROOT / file).write_text(content())
