"""Drafting a first suite from good recorded sessions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.authoring.audit.audit import audit
from gate.authoring.audit.privacy import Privacy
from gate.authoring.audit.recordings import Recording, read_recordings
from gate.authoring.audit.result import LeftOut
from gate.authoring.audit.suggestions import effects_of
from gate.authoring.audit.tools import Tools
from gate.authoring.promote.writing import new_suite
from gate.checks.effects import MOST_EFFECTS
from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.model.errors import BadInput
from gate.model.redaction import Redactor
from gate.model.text import folded
from gate.model.values import Document, as_text
from gate.parsing.formats import as_data, parse_yaml
from gate.suite.cases import Dataset
from gate.suite.load import dataset_of
from gate.suite.model import MOST_TURNS, Suite
from gate.traces.ids import origin

_WORDS_IN_AN_ID = 5
_HEADING = (
    "Drafted from recorded sessions, so it expects exactly what the agent did in them.\n"
    "Loosen or remove whatever may rightly vary, and make sure that no personal detail is left."
)


@dataclass(frozen=True)
class Draft:
    """A suite that passes on the sessions that it was drafted from."""

    content: bytes
    scenarios: int
    side_effects: tuple[str, ...]
    left_out: tuple[LeftOut, ...]


def draft(
    settings: Settings, path: Path, clients: Clients, side_effects: Sequence[str] = (), redact: Sequence[str] = ()
) -> Draft:
    """A suite for the file at `path`: each session's prompts, replies and effects, and the checks an audit suggests."""
    redactor = Redactor(clients.secrets)
    recordings = list(read_recordings(settings, Dataset(Suite()), redactor))
    reasons = [(recording, _why_unusable(recording)) for recording in recordings]
    left_out = [LeftOut(scenario=recording.case.id, reason=reason) for recording, reason in reasons if reason]
    if not (usable := [recording for recording, reason in reasons if not reason]):
        raise BadInput(f"None of the sessions can become a scenario. {left_out[0].scenario}: {left_out[0].reason}")
    tools = Tools.seen_in((turn for recording in usable for turn in recording.seen.turns), side_effects)
    scenarios = _with_ids(list(_scenarios(usable, tools, redactor, redact)))
    settings_of_suite = {"side_effects": list(tools.changing)} if tools.changing else {}
    found = audit(settings, dataset_of(settings_of_suite | {"scenarios": scenarios}, None), clients, redact)
    checks: dict[str, dict[str, None]] = defaultdict(dict)
    for item in (item for gap in found.gaps for item in gap.breaks):
        if item.check:
            checks[item.scenario][item.check] = None
    for scenario in scenarios:
        if suggested := checks[scenario["id"]]:
            scenario["checks"] = [as_data(parse_yaml(check)) for check in suggested]
    ids = {scenario["id"] for scenario in scenarios}
    failing = {item.scenario: item for item in found.left_out if item.scenario in ids}
    kept = [scenario for scenario in scenarios if scenario["id"] not in failing]
    content = new_suite(path, settings_of_suite, kept, _HEADING)
    return Draft(content, len(kept), tools.changing, (*left_out, *failing.values()))


def _why_unusable(recording: Recording) -> str | None:
    seen = recording.seen
    if seen.gap:
        return seen.gap
    if not seen.turns or not all(turn.prompt.strip() for turn in seen.turns):
        return "Its trace does not record every prompt."
    if len(seen.turns) > MOST_TURNS:
        return f"It has more than {MOST_TURNS} turns."
    if any(call.stub or call.stubbed for turn in seen.turns for call in turn.tool_calls):
        return "It had stubs, and without them its prompts would run the real tools."
    if any(made.part for made in map(origin, recording.sessions) if made):
        return "It follows an earlier session of its scenario, which the agent may have to remember."
    return None


def _scenarios(
    recordings: list[Recording], tools: Tools, redactor: Redactor, redact: Sequence[str]
) -> Iterator[Document]:
    """A scenario for each session. Sessions that ask the same and change the same are the repeats of one."""
    by_prompts: dict[tuple[str, ...], list[Recording]] = defaultdict(list)
    for recording in recordings:
        by_prompts[tuple(folded(turn.prompt) for turn in recording.seen.turns)].append(recording)
    for alike in by_prompts.values():
        privacy = Privacy([turn for recording in alike for turn in recording.seen.turns], redactor, None, redact)
        scenarios = [_scenario(recording, tools, privacy) for recording in alike]
        effects = {as_text(scenario.get("expected_effects")) for scenario in scenarios}
        if len(effects) == 1 and all(privacy.text(turn.prompt) == turn.prompt for turn in alike[0].seen.turns):
            yield scenarios[0]
            continue
        # Their prompts would not lead to the right sessions.
        yield from (each | {"session_id": source.sessions[0]} for each, source in zip(scenarios, alike, strict=True))


def _scenario(recording: Recording, tools: Tools, privacy: Privacy) -> Document:
    turns = [
        {"prompt": privacy.text(turn.prompt)} | ({"expected": privacy.text(turn.reply)} if turn.reply else {})
        for turn in recording.seen.turns
    ]
    scenario: Document = turns[0] if len(turns) == 1 else {"turns": turns}
    effects = effects_of(recording.seen.turns, tools, privacy)[:MOST_EFFECTS]
    return scenario | ({"expected_effects": effects} if effects else {})


def _with_ids(scenarios: list[Document]) -> list[Document]:
    """The scenarios in the order of their ids, each named by the first words of its prompt."""
    taken, named = Counter[str](), []
    for scenario in scenarios:
        prompt = scenario.get("turns", [scenario])[0]["prompt"]
        name = "-".join(re.findall(r"[^\W_]+", prompt.casefold())[:_WORDS_IN_AN_ID])[:50] or "scenario"
        taken[name] += 1
        named.append({"id": name if taken[name] == 1 else f"{name}.{taken[name]}"} | scenario)
    return sorted(named, key=lambda scenario: scenario["id"])
