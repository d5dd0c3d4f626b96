"""Where an archive is kept. A key is written completely or not at all, and never a second time."""

import os
import re
import secrets
from pathlib import Path
from typing import Protocol

from gate.clients.aws import Aws
from gate.clients.files import hand_to_owner, make_folder
from gate.clients.pacing import RateLimiter
from gate.model.errors import BadInput, CallFailed, NotFound, Transient

_S3 = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(.*))?", re.IGNORECASE)


class Store(Protocol):
    """A place that keeps files by key."""

    def add(self, key: str, content: bytes) -> bool:
        """Write a file, unless its key is taken. Return whether it was written."""

    def read(self, key: str) -> bytes | None: ...

    def keys(self, folder: str) -> list[str]:
        """The keys under a folder, at any depth."""


def store_at(address: str, aws: Aws) -> Store:
    if found := _S3.fullmatch(address):
        return Bucket(aws, found[1], found[2] or "")
    if re.match(r"\w{2,}:/|s3:|arn:", address, re.IGNORECASE):
        raise BadInput(f"archive: {address} should be a folder, or an address such as s3://my-bucket/evals.")
    return Folder(Path(address).expanduser())


class Folder:
    """A store on disk."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def add(self, key: str, content: bytes) -> bool:
        path = self._root / key
        draft = path.with_name(f".{secrets.token_hex(8)}")
        try:
            make_folder(path.parent)
            try:
                with draft.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                hand_to_owner(draft)
                os.link(draft, path)  # unlike a rename, it never replaces
            except FileExistsError:
                return False
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise BadInput(f"archive: {path} cannot be written: {error.strerror}. Choose another folder.") from None
        return True

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise _unreadable(error) from None

    def keys(self, folder: str) -> list[str]:
        def refuse(error: OSError) -> None:  # a folder that cannot be listed must not look like a first run
            if not isinstance(error, FileNotFoundError):
                raise _unreadable(error)

        places = os.walk(self._root / folder, onerror=refuse)
        return [Path(place, name).relative_to(self._root).as_posix() for place, _, names in places for name in names]


def _unreadable(error: OSError) -> BadInput:
    return BadInput(f"archive: {error.filename} cannot be read: {error.strerror}. Give a folder that the gate may use.")


class Bucket:
    """A store under an S3 prefix."""

    def __init__(self, aws: Aws, name: str, prefix: str) -> None:
        self._aws, self._name = aws, name
        self._prefix = f"{prefix.strip('/')}/" if prefix.strip("/") else ""
        self._pace = RateLimiter(aws.cancellation)

    def add(self, key: str, content: bytes) -> bool:
        def put() -> bool:
            try:
                self._aws.attempt("s3", "put_object", **self._at(key), Body=content, IfNoneMatch="*")
            except CallFailed as error:
                if error.code == "ConditionalRequestConflict":  # another writer is at it, and may yet fail
                    raise Transient(str(error)) from None
                if error.code != "PreconditionFailed":
                    raise
                return False
            return True

        return self._pace.call(put)

    def read(self, key: str) -> bytes | None:
        from botocore.exceptions import BotoCoreError

        def get() -> bytes:
            try:
                return bytes(self._aws.attempt("s3", "get_object", **self._at(key))["Body"].read())
            except BotoCoreError as error:
                raise Transient(f"s3:GetObject broke off: {error}") from None

        try:
            return self._pace.call(get)
        except NotFound:
            return None

    def keys(self, folder: str) -> list[str]:
        keys: list[str] = []
        asked = {"Bucket": self._name, "Prefix": f"{self._prefix}{folder}/"}
        while True:
            try:
                page = self._aws.call("s3", "list_objects_v2", **asked)
            except NotFound:
                raise BadInput(
                    f"archive: there is no bucket {self._name}. Create it, or correct the address."
                ) from None
            keys += [item["Key"].removeprefix(self._prefix) for item in page.get("Contents", ())]
            if not page.get("IsTruncated"):
                return keys
            asked["ContinuationToken"] = page["NextContinuationToken"]

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + key}
