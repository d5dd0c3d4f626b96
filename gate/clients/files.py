"""Writing files that are never seen half-written, and that belong to the owner of the folder they land in."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate.model.errors import BadInput
from gate.model.layout import NOT_SCORED, PREVIOUS


def write_file(path: Path, content: str | bytes | Iterator[bytes]) -> Path:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        make_folder(path.parent)
        data = content.encode(errors="replace") if isinstance(content, str) else content
        with draft.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        hand_to_owner(draft)
        return draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}. Choose another place.") from None


def replace_content(path: Path, content: bytes) -> None:
    """Replace a user's file. A link stays a link, and the file keeps its permissions."""
    target = path.resolve()
    draft = write_file(target.with_name(f".{target.name}.new"), content)
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)


def claim_folder(folder: Path) -> None:
    """Find out that a folder cannot be written before anything is spent."""
    write_file(folder / ".writable", "").unlink()


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written, without making it."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise BadInput(f"{folder} cannot be written. Choose another place.")


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        hand_to_owner(folder)


def hand_to_owner(path: Path) -> None:
    """Give a file to the owner of its folder.

    The action runs as root, and root's files would break the runner's next checkout.
    """
    owner = path.parent.stat()
    if os.name == "posix" and os.geteuid() == 0 != owner.st_uid:
        os.chown(path, owner.st_uid, owner.st_gid)


def files_at(patterns: Sequence[str], name: str, suffixes: tuple[str, ...]) -> list[Path]:
    """The files that patterns lead to. Each pattern is a file, a folder or a glob, and must lead to something."""
    found: dict[Path, Path] = {}
    for pattern in patterns:
        places = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        files = [
            file
            for place in map(Path, places)
            for file in (_files_under(place) if place.is_dir() else [place])
            if file.is_file() and (file == place or file.name.lower().endswith(suffixes))
        ]
        if not files:
            raise BadInput(f"{name}: {pattern} leads to no {suffixes[0]} file. Paths start at the repository's root.")
        found |= {file.resolve(): file for file in files}
    return sorted(found.values())


def _files_under(folder: Path) -> Iterator[Path]:
    """A folder's files at any depth, without those that a run has set apart."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (PREVIOUS, NOT_SCORED)]
        yield from (Path(parent, name) for name in names)
