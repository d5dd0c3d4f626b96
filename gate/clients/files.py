"""Writing files that are never seen half-written, and that belong to the owner of the folder they land in."""

import glob
import os
import secrets
from collections.abc import Sequence
from pathlib import Path

from gate.model.errors import BadInput


def write_file(path: Path, content: str | bytes) -> Path:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        make_folder(path.parent)
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        hand_to_owner(draft)
        return draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}. Choose another place.") from None


def claim_folder(folder: Path) -> None:
    """Find out that a folder cannot be written before anything is spent."""
    write_file(folder / ".writable", "").unlink()


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        hand_to_owner(folder)


def hand_to_owner(path: Path) -> None:
    """The action runs as root, and root's files would break the runner's next checkout."""
    owner = path.parent.stat()
    if os.name == "posix" and os.geteuid() == 0 != owner.st_uid:
        os.chown(path, owner.st_uid, owner.st_gid)


def files_at(patterns: Sequence[str], name: str, suffixes: tuple[str, ...]) -> list[Path]:
    """Each pattern is a file, a folder or a glob, and must lead to something."""
    found: dict[Path, Path] = {}
    for pattern in patterns:
        places = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        files = [
            file
            for place in map(Path, places)
            for file in (place.rglob("*") if place.is_dir() else [place])
            if file.is_file() and (file == place or file.name.lower().endswith(suffixes))
        ]
        if not files:
            raise BadInput(f"{name}: {pattern} leads to no {suffixes[0]} file. Paths start at the repository's root.")
        found |= {file.resolve(): file for file in files}
    return sorted(found.values())
