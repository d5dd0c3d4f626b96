"""What a batch evaluation is asked, and what it cannot be."""

import re
from collections import Counter

from gate.config.settings import Settings
from gate.engine.traffic.window import WINDOW_FORMS, Window, window_in
from gate.model.errors import BadInput, listing
from gate.model.values import Document
from gate.suite.cases import Case, Dataset
from gate.suite.model import AS_STORED

LONGEST_PROMPT = 4000
SESSION_ID = re.compile(r"[\w-]{8,256}", re.ASCII)
_FROM_THE_CONFIG = "If the config file names this suite for live runs, set config to none."


def refuse_what_traffic_cannot_do(settings: Settings, name: str) -> None:
    if settings.repeats > 1:
        raise BadInput(f"{name} scores sessions that happened once, so it cannot repeat them. Remove repeats.")
    if settings.token_budget:
        raise BadInput(f"{name} cannot keep to token-budget, since the service reports no tokens. Remove it.")


def session_named_by(case: Case) -> str:
    return str(case.scenario.session_id)


def read_traffic(text: str, dataset: Dataset) -> tuple[Window | None, list[str]]:
    if window := window_in(text, "traffic"):
        return window, []
    if text.casefold() == "dataset" and dataset.cases:
        return None, []
    ids = list(dict.fromkeys(text.replace(",", " ").split()))
    if wrong := [
        word for word in ids if not SESSION_ID.fullmatch(word) or re.fullmatch(r"[\d-]{1,10}|[a-zA-Z]{1,15}", word)
    ]:
        raise BadInput(
            f"traffic: {wrong[0]!r} is not a session id. Give a list of ids; a window {WINDOW_FORMS}; "
            "or the word dataset, with a dataset whose scenarios name their sessions."
        )
    return None, ids


def check_suite(dataset: Dataset) -> None:
    if dataset.suite.pass_rate is not None:
        raise BadInput("traffic carries out no checks, so pass_rate would gate nothing. Remove it, or use traces.")
    needs_spans = [
        case.id
        for case in dataset.cases
        if case.every_check or case.rubrics or case.scenario.artifacts or case.direct or case.identity
    ]
    if needs_spans or dataset.suite.checks or dataset.suite.rubrics or dataset.suite.side_effects:
        raise BadInput(
            f"traffic cannot carry out checks, rubrics, identities or calls ({listing(needs_spans) or 'the suite'}), "
            "since no span reaches the gate. Remove them, or export the sessions and score them with traces. "
            + _FROM_THE_CONFIG
        )
    if unnamed := [case.id for case in dataset.cases if not case.scenario.session_id]:
        raise BadInput(f"traffic asks the agent nothing. Give a session_id to {listing(unnamed)}. {_FROM_THE_CONFIG}")
    if twice := [session for session, count in Counter(map(session_named_by, dataset.cases)).items() if count > 1]:
        raise BadInput(f"traffic: several scenarios name the session {twice[0]}. Join them into one.")


def ground_truth(case: Case) -> Document | None:
    scenario = case.scenario
    inline: Document = {}
    if scenario.assertions:
        inline["assertions"] = [{"text": text} for text in scenario.assertions]
    if any(step.expected for step in case.steps):
        inline["turns"] = [
            ({} if step.prompt == AS_STORED else {"input": {"prompt": step.text[:LONGEST_PROMPT]}})
            | ({"expectedResponse": {"text": step.expected}} if step.expected else {})
            for step in case.steps
        ]
    if scenario.expected_trajectory is not None:
        inline["expectedTrajectory"] = {"toolNames": list(scenario.expected_trajectory)}
    truth = {"sessionId": session_named_by(case), "testScenarioId": case.id, "groundTruth": {"inline": inline}}
    return truth if inline else None
