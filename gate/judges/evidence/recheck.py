"""The verify command: checking saved verdicts against the evidence contract."""

import json
from pathlib import Path

from gate.checks.outcomes import NothingAtPointer, Undetermined
from gate.checks.subject import TrialSubject
from gate.clients.models import InvalidAnswer
from gate.judges.evidence.contract import Scope, verified
from gate.judges.evidence.question import items_of, question_about
from gate.judges.evidence.quotes import SourceText
from gate.judges.evidence.rubric import Rubric, load_rubric
from gate.model.errors import BadInput
from gate.model.values import Document, Json, as_text
from gate.parsing.formats import LARGEST_FILE, as_data, parse_json, read_text


def recheck_files(subject_path: Path, verdicts_path: Path, rubric_path: Path | None) -> tuple[str, bool]:
    """The verdicts as JSON with their final status, and whether all of them are valid."""
    # Numbers stay as they are typed in the subject, since that is their JSON text.
    subject, verdicts = _read(subject_path), as_data(_read(verdicts_path))
    if not isinstance(verdicts, list) or not verdicts:
        raise BadInput(
            f"{verdicts_path} should hold a list of one or more verdicts, each with id, status and evidence."
        )
    rubric = load_rubric(rubric_path).rubric if rubric_path else None
    whole = TrialSubject.of(as_data(subject), str(subject_path)) if rubric else TrialSubject()
    texts: dict[str, SourceText] = {}
    scopes: dict[str, Scope] = {}  # by assertion and item
    final = []
    for verdict in verdicts:
        given = verdict if isinstance(verdict, dict) else {"verdict": verdict}
        try:
            about = as_text([given.get("id"), given.get("item")])
            if rubric and about not in scopes:
                scopes[about] = _scope(given, rubric, whole)
            final.append(given | {"status": verified(verdict, subject, scopes.get(about), texts).status.name})
        except InvalidAnswer as error:
            final.append(given | {"status": "ERROR", "error": f"This verdict is not valid: {error}."})
    return json.dumps(final, ensure_ascii=False, indent=2), all(verdict["status"] != "ERROR" for verdict in final)


def _read(path: Path) -> Json:
    try:
        content = parse_json(read_text(path))
    except ValueError as error:
        raise BadInput(f"{path} is not JSON: {error}") from None
    if content is None:
        raise BadInput(f"{path} is empty.")
    return content


def _scope(verdict: Document, rubric: Rubric, subject: TrialSubject) -> Scope:
    assertion = next((assertion for assertion in rubric.assertions if assertion.id == verdict.get("id")), None)
    if not assertion:
        raise InvalidAnswer("the rubric has no such assertion")
    try:
        items = items_of(assertion, subject)
        item = verdict.get("item") or (items[0] if len(items) == 1 else "")
        if item not in items:
            raise InvalidAnswer("it should name its item, by a pointer under the key item")
        # A report leaves large sources out, and they are needed only if they are quoted.
        held = tuple(fact for fact in assertion.facts if fact.partition("/")[0] in subject.sources)
        return question_about(assertion.replace(facts=held, context=()), item, subject, LARGEST_FILE).scope
    except (Undetermined, NothingAtPointer) as error:
        raise InvalidAnswer(f"the subject does not fit its assertion ({str(error).rstrip('.')})") from None
