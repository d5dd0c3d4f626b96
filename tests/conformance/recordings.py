"""The recordings on disk: one compressed JSON file for each set-up, which maps a case's name to its session."""

import json
import lzma
from pathlib import Path

FOLDER = Path(__file__).parent / "recorded"


def save(setup, sessions):
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{setup.name}.json.xz").write_bytes(lzma.compress(json.dumps(sessions).encode()))


def load(setup):
    return json.loads(lzma.decompress((FOLDER / f"{setup.name}.json.xz").read_bytes()))
