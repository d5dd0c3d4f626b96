"""Working out the new content of a suite or a file of samples. Whatever it already holds is not added again."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gate.authoring.promote.reading import Source
from gate.authoring.promote.scenarios import TAG
from gate.authoring.promote.writing import new_suite
from gate.clients.files import check_writable, make_folder
from gate.judges.admission.samples import Sample, as_lines, read_samples
from gate.model.errors import BadInput, listing
from gate.model.values import Document, Json, decoded, fingerprint, section
from gate.parsing.formats import read_text
from gate.suite.appending import at_the_end, existing_suite, with_scenarios

_EXPECTATIONS = {"expected", "assertions", "checks", "rubrics", "expected_trajectory", "as"}
_OF_THE_AGENT = {"payload", "reply_pointer", "rewrites_replies"}  # a suite's settings that no scenario can carry


class Change(NamedTuple):
    """A file's new content, or None if it stays as it is, and what to tell the user."""

    path: Path
    content: bytes | None
    message: str


def add_scenarios(
    path: Path, scenarios: list[Document], sources: Sequence[Source], ignore_keys: Sequence[str]
) -> Change:
    """Add scenarios to a suite. A new file also gets the settings that they need from the suite they came from."""
    text = read_text(path) if path.exists() else ""
    held = existing_suite(path, ignore_keys, TAG).suite.scenarios if f"{TAG}-" in text else ()
    origins = {str(scenario.id): _source_name(scenario.metadata) for scenario in held}
    new, known = [], []
    for scenario in scenarios:
        name = _id_of(scenario, origins)
        if name not in origins:
            origins[name] = _source_name(scenario["metadata"])
            new.append({"id": name} | scenario)
        elif all(name != added["id"] for added in new):
            known.append(name)
    message = f"{path} already holds {listing(dict.fromkeys(known), 20)}, and that is left as it is." if known else ""
    if not new:
        return Change(path, None, message)
    message = f"Added to {path}: {listing((scenario['id'] for scenario in new), 20)}. {message}"
    if bare := [scenario["id"] for scenario in new if not _expects_something(scenario)]:
        message += f" Nothing is expected of {listing(bare)} yet. Give it expected, assertions or checks."
    settings = _settings_for(sources)
    check_writable(path.parent)
    make_folder(path.parent)  # or no path that starts with .. would lead to its file
    if settings and not text.strip() and path.suffix.lower() in (".yaml", ".yml", ".json"):
        return Change(path, new_suite(path, settings, new), message)
    content = with_scenarios(path, new, ignore_keys)
    if differing := _differing(settings, path, sources, ignore_keys):
        message += (
            f" The run's suite sets {listing(differing)} differently from {path}. Copy that over if it is needed."
        )
    return Change(path, content, message)


def _id_of(scenario: Document, origins: dict[str, str | None]) -> str:
    """A hash of what the scenario asks. Where another failure asks the same, a hash of its source is added."""
    asked = [scenario.get(key) for key in ("prompt", "call", "artifacts", "as")]
    name = f"{TAG}-{fingerprint(asked + [step['prompt'] for step in scenario.get('turns', ())])[:8]}"
    source = _source_name(scenario["metadata"])
    if source in origins and str(source).startswith(name):  # a promoted scenario has failed again
        return str(source)
    return name if origins.get(name, source) == source else f"{name}-{fingerprint(source)[:4]}"


def _source_name(metadata: Json) -> str | None:
    """The scenario, or else the session, that a promoted scenario was made from."""
    origin = section(decoded(metadata), "origin")
    name = origin.get("scenario", origin.get("session"))
    return None if name is None else str(name)


def _expects_something(scenario: Document) -> bool:
    return any(_EXPECTATIONS & part.keys() for part in (scenario, *scenario.get("turns", ())))


def _settings_for(sources: Sequence[Source]) -> Document:
    """How the run's suite talks to the agent, and the identities that these scenarios run as."""
    if not sources:
        return {}
    suite = sources[0].dataset.suite
    included: dict[str, Json] = dict.fromkeys(_OF_THE_AGENT, True)
    if identities := suite.identities.keys() & {source.case.identity for source in sources}:
        included["identities"] = identities
    return suite.model_dump(mode="json", include=included, exclude_defaults=True)


def _differing(settings: Document, path: Path, sources: Sequence[Source], ignore_keys: Sequence[str]) -> list[str]:
    """The settings of the run's suite that the suite at `path` does not share."""
    if not _OF_THE_AGENT & settings.keys() or path.resolve() in (known.resolve() for known in sources[0].dataset.paths):
        return []
    own = existing_suite(path, ignore_keys).suite.model_dump(mode="json", include=_OF_THE_AGENT, exclude_defaults=True)
    return sorted(key for key in _OF_THE_AGENT & settings.keys() if own.get(key) != settings[key])


def add_samples(path: Path, samples: list[Sample]) -> Change:
    """Add samples to a JSON Lines file. One that it holds with the opposite label is refused."""
    labels = {(sample.assertion, sample.sample): sample.expected for sample in read_samples(path)}
    original = path.read_bytes().decode() if path.exists() else ""
    if original.lstrip("\ufeff \r\n").startswith("["):
        raise BadInput(f"{path} is one JSON list. Write it with one sample a line.")
    new = []
    for sample in samples:
        key = sample.assertion, sample.sample
        if key not in labels:
            new.append(sample)
        if labels.setdefault(key, sample.expected) != sample.expected:
            raise BadInput(
                f"The sample {sample.sample} of {sample.assertion} would be labelled both pass and fail. "
                f"If you changed your decision, remove its line from {path} first."
            )
    if not new:
        return Change(path, None, f"{path} already holds these samples.")
    _, added = at_the_end(original, as_lines(new))
    return Change(path, (original + added).encode(), f"Samples added to {path}: {len(new)}. Admit the judge again.")
