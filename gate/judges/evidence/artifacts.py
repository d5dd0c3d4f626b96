"""Reading artifacts and sources, with the gate's own credentials and never from the agent's account of them."""

import re
import time
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path, PurePosixPath

import yaml

from gate.clients.bundle import Clients
from gate.judges.evidence.rubric import Memory, RubricFile
from gate.model.errors import BadInput, CallFailed, NotFound, Throttled, Transient, Unmeasurable, suggest
from gate.model.values import Json, decoded
from gate.parsing.formats import LARGEST_FILE, as_data, parse_json, parse_yaml
from gate.suite.model import PLACEHOLDER, filled

MOST_RECORDS = 1000
CLOCK_SLACK = 5  # seconds by which S3's clock, or a file system's, may be behind ours
_PLACEHOLDERS = ("actor", "session")
_S3 = re.compile(r"s3://([^/]+)/(.+)")
_PARSERS: dict[str, Callable[[str], Json]] = {".json": parse_json, ".yaml": parse_yaml, ".yml": parse_yaml}


class Unusable(Exception):
    """An artifact or source is absent or malformed, as opposed to out of the gate's reach."""


def address_of(source: str | Memory) -> str:
    return source.namespace if isinstance(source, Memory) else source


def is_per_session(source: str | Memory) -> bool:
    return bool(PLACEHOLDER.search(address_of(source)))


def is_remote(source: str | Memory) -> bool:
    return isinstance(source, Memory) or source.startswith("s3://")


def check_address(source: str | Memory, where: str, *, has_session: bool) -> None:
    address = address_of(source)
    if "://" in address and not _S3.fullmatch(address):
        raise BadInput(f"{where}: {address} should be a file, or an address like s3://BUCKET/KEY.")
    for name in PLACEHOLDER.findall(address):
        if name not in _PLACEHOLDERS:
            raise BadInput(f"{where}: {{{{{name}}}}} is not a placeholder here. {suggest(name, _PLACEHOLDERS)}")
        if not has_session:
            raise BadInput(f"{where}: {{{{{name}}}}} needs a scenario with a conversation.")


class ArtifactReader:
    """A reader of files, S3 objects and memory records. It raises Unusable, or a GateError if it cannot tell."""

    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def artifact(self, address: str, folder: Path, ids: Mapping[str, str], written_after: float | None) -> Json:
        address = filled(address, dict(ids))
        content, written = self._fetch(address, folder)
        if written_after and written < written_after - CLOCK_SLACK:
            raise CallFailed(
                f"{address} is older than this run, so it is not what the agent just produced. "
                "Put {{session}} in its name, or judge it in a scenario with no prompt."
            )
        return _parsed(content, address, ".json")

    def source(self, source: str | Memory, folder: Path, ids: Mapping[str, str]) -> Json:
        """Read a source: as JSON or YAML if its name says so, and otherwise as text."""
        address = filled(address_of(source), dict(ids))
        if isinstance(source, Memory):
            return self._records(source, address)
        return _parsed(self._fetch(address, folder)[0], address, PurePosixPath(address).suffix.lower())

    def fixed_source(self, name: str, file: RubricFile) -> Json:
        """Read a source that is the same for every scenario. Nothing can be judged without it."""
        try:
            return self.source(file.rubric.sources[name], file.path.parent, {})
        except (Throttled, Transient) as error:
            raise Unmeasurable(f"{file.path}, source {name}: {error}") from None
        except (Unusable, CallFailed) as error:
            raise BadInput(f"{file.path}, source {name}: {error} A rubric's paths start at its own folder.") from None

    def _fetch(self, address: str, folder: Path) -> tuple[bytes, float]:
        """The content, and when it was written."""
        if found := _S3.fullmatch(address):
            return self._download(*found.groups())
        path = folder / address
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise _too_large(address)
            return path.read_bytes(), path.stat().st_mtime
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise Unusable(f"There is no file {path}.") from None
        except (OSError, ValueError) as error:
            raise CallFailed(f"{path} cannot be read ({type(error).__name__}).") from None

    def _download(self, bucket: str, key: str) -> tuple[bytes, float]:
        from botocore.exceptions import BotoCoreError

        try:
            answer = self._clients.aws.call("s3", "get_object", Bucket=bucket, Key=key)
            if answer["ContentLength"] > LARGEST_FILE:
                answer["Body"].close()
                raise _too_large(f"s3://{bucket}/{key}")
            return answer["Body"].read(), answer["LastModified"].timestamp()
        except NotFound as error:
            if error.code != "NoSuchKey":
                raise
            raise Unusable(f"There is no object s3://{bucket}/{key}.") from None
        except BotoCoreError as error:
            raise Transient(f"The download of s3://{bucket}/{key} broke off ({type(error).__name__}).") from None

    def _records(self, source: Memory, namespace: str) -> list[Json]:
        query = {"memoryId": self._clients.vault.read(source.memory), "maxResults": 100} | _selecting(namespace)
        deadline = time.monotonic() + source.wait
        while True:
            pages = self._clients.aws.pages(
                "bedrock-agentcore", "list_memory_records", "memoryRecordSummaries", **query
            )
            records = list(islice(pages, MOST_RECORDS + 1))
            if records or time.monotonic() >= deadline:
                break
            self._clients.cancellation.sleep(min(2, deadline - time.monotonic()))
        if len(records) > MOST_RECORDS:
            raise CallFailed(f"The namespace {namespace} holds more than {MOST_RECORDS:,} records. Narrow it.")
        records.sort(key=lambda record: (record["createdAt"], record["memoryRecordId"]))
        return [decoded(record["content"].get("text", "")) for record in records]


def _selecting(namespace: str) -> dict[str, str]:
    """The filter for a namespace. AgentCore matches `namespace` exactly, so `PATH/*` asks for the hierarchy."""
    return {"namespacePath": namespace.removesuffix("*")} if namespace.endswith("/*") else {"namespace": namespace}


def _too_large(address: str) -> CallFailed:
    return CallFailed(f"{address} is larger than {LARGEST_FILE // 2**20} MB. Split it.")


def _parsed(content: bytes, address: str, suffix: str) -> Json:
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        value = as_data(_PARSERS.get(suffix, str)(text))
    except UnicodeDecodeError:
        raise Unusable(f"{address} is not UTF-8 text.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise Unusable(f"{address} cannot be parsed: {' '.join(str(error).split())}") from None
    if value is None or not text.strip():
        raise Unusable(f"{address} is empty.")
    return value
