"""Replies that each dialect's own library wrote."""

from pathlib import Path

import pytest

from gate.replies.dialects import READERS
from tests.replies.bodies import JSON, PROMPT, SSE, read, received

EXAMPLES = Path(__file__).with_name("examples")
FILES = sorted(EXAMPLES.glob("*/*"))
BEFORE, ANSWER = "Let me look that up.", "Your lamp arrives on Friday."
each_example = pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")


def example(path, length=None):
    return read(SSE if path.suffix == ".sse" else JSON, path.read_bytes().decode()[:length])


@each_example
def test_the_answer_is_the_last_message(path):
    turn = example(path)
    assert (turn.reply, turn.error, turn.unread) == (ANSWER, None, None)
    assert turn.said == (f"{BEFORE}\n\n{ANSWER}" if path.suffix == ".sse" else None)


@each_example
def test_tool_results_and_reasoning_count_as_sent_and_the_prompt_does_not(path):
    body, turn = path.read_text(), example(path)
    assert ("one lamp, parcel PX77" in body) == ("one lamp, parcel PX77" in received(turn))
    assert ("The order " in body) == ("The order says when it comes." in received(turn))
    assert PROMPT not in received(turn)


@each_example
def test_a_body_that_breaks_off_anywhere_gives_one_outcome(path):
    size = path.stat().st_size
    for length in range(0, size, size // 25):
        turn = example(path, length)
        assert sum(part is not None for part in (turn.reply, turn.error, turn.unread)) == 1


def test_every_framework_has_examples():
    dialects = {reader.__module__.rpartition(".")[2] for reader in READERS}
    assert dialects - {path.parent.name for path in FILES} == {"chat"}
