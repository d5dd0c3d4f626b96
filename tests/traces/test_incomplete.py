"""Sessions of which a part is missing: they never look complete, and still show what was seen."""

import json
import time
import timeit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.model.turns import Turn
from gate.traces.session import read_session
from gate.traces.span import SpanRole
from gate.traces.trace import Trace
from tests.fakes.spans import StrandsTurn, Use
from tests.traces.recordings import TRACED_SETUPS, conformance, conformance_cases, files, recorded


def facts(session):
    """What verdicts rest on. A turn that crashed is red whatever it called."""
    return [
        "crashed" if turn.error else (turn.traced_reply, [(c.name, c.arguments, c.outcome) for c in turn.tool_calls])
        for turn in session.turns
    ]


def losses(documents):
    """Sets of documents to lose: any few, or a run of spans with their records, as when an export is dropped."""
    ids = [d["spanId"] for d in sorted(documents, key=lambda d: d.get("endTimeUnixNano", 0)) if "body" not in d]

    def run(start, length):
        return {n for n, document in enumerate(documents) if document["spanId"] in ids[start : start + length]}

    few = st.sets(st.integers(0, len(documents) - 1), min_size=1)
    return few | st.builds(run, st.integers(0, len(ids) - 1), st.integers(1, 8))


def loses_a_whole_inner_agent(documents, kept):
    """No framework leaves a sign of an agent that ran inside a tool, if none of its spans is left."""
    left = {document["spanId"] for document in kept}
    for trace_id in {document["traceId"] for document in documents}:
        trace = Trace(trace_id, [document for document in documents if document["traceId"] == trace_id])
        surviving = set()
        for span in (span for span in trace.spans.values() if span.id in left):
            while span and span not in surviving:
                surviving.add(span)
                span = trace.spans.get(span.parent_id)
        inner = {trace.owner(model, SpanRole.AGENT) for model in trace.models if trace.owner(model, SpanRole.TOOL)}
        if inner - surviving:
            return True
    return False


def assert_no_loss_goes_unnoticed(data, documents, sent):
    lost = data.draw(losses(documents))
    kept = [document for n, document in enumerate(documents) if n not in lost]
    complete, partial = read_session("s", documents, sent), read_session("s", kept, sent)
    unproven = any("nothing proves" in note for note in partial.notes)
    assert partial.gaps or unproven or facts(partial) == facts(complete) or loses_a_whole_inner_agent(documents, kept)


@pytest.mark.parametrize("name", files())
@settings(max_examples=30)
@given(st.data())
def test_no_loss_from_a_recording_goes_unnoticed(name, data):
    documents = recorded(name)
    sent = [Turn(prompt=turn.prompt, trace_id=turn.trace_id) for turn in read_session("s", documents).turns]
    assert_no_loss_goes_unnoticed(data, documents, sent)


@pytest.mark.parametrize("setup", TRACED_SETUPS)
@settings(max_examples=60)
@given(st.data())
def test_no_loss_in_any_framework_goes_unnoticed(setup, data):
    case = data.draw(st.sampled_from(conformance_cases(setup)))
    assert_no_loss_goes_unnoticed(data, *conformance(setup, case))


def two_turns():
    turns = [StrandsTurn("s", f"ask {n}", f"say {n}", [Use(f"tool{n}")], split=False) for n in (1, 2)]
    return turns, [Turn(prompt=turn.prompt, reply=turn.reply, trace_id=turn.trace_id) for turn in turns]


def names(session):
    return [[call.name for call in turn.tool_calls] for turn in session.turns]


@pytest.mark.parametrize("live", [True, False])
def test_without_the_agents_span_the_calls_that_were_seen_are_kept(live):
    (first, second), sent = two_turns()
    documents = first.documents + [d for d in second.documents if d["spanId"] != second.agent_span]
    session = read_session("s", documents, sent if live else None)
    assert (session.gaps, session.lacks_agent_span) == (("turn 2 lacks the agent's span",), True)
    assert names(session) == [["tool1"], ["tool2"]]
    assert not read_session("s", first.documents + second.documents, sent).lacks_agent_span


def test_a_last_turn_that_crashed_without_a_span_keeps_the_turns_before_it():
    (first, _), sent = two_turns()
    sent[1] = sent[1].replace(reply=None, error="HTTP 424")
    session = read_session("s", first.documents, sent)
    assert session.gaps
    assert names(session) == [["tool1"], []]
    assert [(turn.trace_id, turn.error) for turn in session.turns] == [(turn.trace_id, turn.error) for turn in sent]
    assert read_session("s", [], sent).turns == tuple(sent)


@given(st.data())
def test_gaps_and_notes_quote_nothing_that_a_user_could_have_written(data):
    documents = StrandsTurn("s", "private", "private", [Use("private")]).documents
    documents = json.loads(json.dumps(documents).replace("Strands Agents", "private"))
    lost = data.draw(losses(documents))
    session = read_session("s", [document for n, document in enumerate(documents) if n not in lost])
    assert "private" not in str((session.gaps, session.notes))


def test_reading_time_grows_no_faster_than_the_number_of_calls():
    def seconds(count):
        documents = StrandsTurn("s", "ask", "say", [Use(arguments={"n": n}) for n in range(count)]).documents
        session = read_session("s", documents)
        assert (session.gaps, len(session.turns[0].tool_calls)) == ((), count)
        # timeit pauses the garbage collector, whose time depends on what earlier tests left in memory.
        return min(timeit.repeat(lambda: read_session("s", documents), timer=time.process_time, repeat=3, number=1))

    assert seconds(2000) < 40 * seconds(200)
