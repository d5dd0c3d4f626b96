"""The agent's side of stubs: who may arm them, what they cost, and the functions that they wrap."""

import asyncio
import contextvars
import hmac
import inspect
import json

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.calls import differences
from gate.deploy import tap
from gate.suite.stubs import Stub, as_sent
from tests.stubs.conftest import KEY

ONE, TWO = "eval-one-stubbed", "eval-two-stubbed"
PAID = as_sent({"refund": (Stub(result="Paid"),)})


def sign(text, key=KEY):
    return hmac.digest(key.encode(), text.encode(), "sha256").hex()


def arming(session_id, stubs=PAID, key=KEY):
    return {
        "agentcore_eval_tap": sign(session_id, key),
        "agentcore_eval_stubs": stubs,
        "agentcore_eval_stubs_signature": sign(f"stubs\n{session_id}\n{stubs}", key),
    }


def post(shop, session_id, payload, path="/invocations"):
    return requests.post(shop.url + path, json=payload, headers={tap.SESSION_HEADER: session_id}, timeout=10).json()


def refund(shop, session_id):
    return post(shop, session_id, {"prompt": "Refund 7"})


NOT_ARMED = {tap.ERROR_FIELD: "not armed"}


@pytest.mark.parametrize(
    "payload",
    [
        arming(ONE, key="another key"),
        arming(ONE) | {"agentcore_eval_stubs": PAID.replace("Paid", "Other")},
        arming(ONE) | {"agentcore_eval_stubs_signature": sign(ONE)},
        arming(ONE) | {"agentcore_eval_stubs_signature": None},
        arming(TWO) | {"agentcore_eval_tap": sign(ONE)},
    ],
    ids=["another key", "altered", "a reader's signature", "unsigned", "another session's"],
)
def test_only_stubs_that_are_signed_for_the_session_are_armed(shop, payload):
    assert post(shop, ONE, payload) == {tap.ERROR_FIELD: "wrong key"}
    assert (refund(shop, ONE), shop.refunded) == (NOT_ARMED, [])


def test_without_a_key_there_are_no_stubs(shop, monkeypatch):
    monkeypatch.delenv(tap.KEY_VARIABLE)
    shop.app = tap.Tap(shop.bare_app)
    assert post(shop, ONE, arming(ONE, key="")) == {tap.ERROR_FIELD: "no key"}
    assert refund(shop, "a-customer") == {"result": "Done: Really refunded"}


def test_they_are_armed_at_any_path_and_beside_other_fields_as_a2a_needs(shop):
    assert post(shop, ONE, arming(ONE) | {"jsonrpc": "2.0", "id": 1}, "/")["stubs"]["armed"]
    assert refund(shop, ONE) == {"result": "Done: Paid"}
    assert refund(shop, "a-customer") == {"result": "Done: Really refunded"}


def test_arming_again_neither_replaces_the_stubs_nor_resets_their_counts(shop):
    stubs = as_sent({"refund": (Stub(result="First", call=1), Stub(result="Later"))})
    post(shop, ONE, arming(ONE, stubs))
    assert refund(shop, ONE) == {"result": "Done: First"}
    post(shop, ONE, arming(ONE, stubs))
    assert post(shop, ONE, arming(ONE))["stubs"] == {"problem": "other stubs"}
    assert refund(shop, ONE) == {"result": "Done: Later"}


def test_a_session_whose_stubs_made_room_for_others_is_refused(shop, monkeypatch):
    monkeypatch.setattr(tap, "_MOST_STUB_BYTES", 1000)
    post(shop, ONE, arming(ONE))
    with tap._stubs.serving(ONE):
        assert post(shop, TWO, arming(TWO))["stubs"] == {"problem": "full"}
    post(shop, TWO, arming(TWO))
    assert (refund(shop, ONE), refund(shop, TWO), shop.refunded) == (NOT_ARMED, {"result": "Done: Paid"}, [])


def test_calls_past_the_limit_are_refused(shop, monkeypatch):
    monkeypatch.setattr(tap, "_MOST_STUBBED_CALLS", 1)
    post(shop, ONE, arming(ONE))
    post(shop, ONE, {"prompt": "Refund 7 8"})
    assert (tap._stubs.report(ONE)["problem"], shop.refunded) == ("too many calls", [])


@pytest.mark.parametrize("starter", [TWO, "a-customer"])
def test_a_worker_that_another_session_started_gets_neither_its_stubs_nor_the_real_tool(shop, starter):
    for session_id in (ONE, TWO):
        post(shop, session_id, arming(session_id))
    with tap._stubs.serving(starter):
        worker = contextvars.copy_context()
    with tap._stubs.serving(ONE), pytest.raises(tap.StubError, match="was not run"):
        worker.run(shop.refund, "7")
    assert tap._stubs.report(ONE)["problem"] == "unknown session"


def plain(order: int, note: str = "") -> str:
    """Pay back."""
    return "real"


async def coroutine(order: int, note: str = "") -> str:
    return "real"


def generator(order: int, note: str = ""):
    yield "real"


async def async_generator(order: int, note: str = ""):
    yield "real"


async def outcome(value):
    if inspect.isasyncgen(value):
        return [item async for item in value][-1]
    return await value if inspect.isawaitable(value) else list(value)[-1] if inspect.isgenerator(value) else value


@pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])
def test_a_marked_function_keeps_its_kind_and_signature(shop, function):
    marked = tap.stubbable(name="refund")(function)
    for aspect in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, inspect.isasyncgenfunction):
        assert aspect(marked) == aspect(function)
    post(shop, ONE, arming(ONE, as_sent({"refund": (Stub(result="Paid", arguments={"order": 7, "note": ""}),)})))
    with tap._stubs.serving("a-customer"):
        assert asyncio.run(outcome(marked(7))) == "real"
    with tap._stubs.serving(ONE):
        assert asyncio.run(outcome(marked(7))) == "Paid"


def test_above_the_frameworks_decorator_it_is_refused():
    from strands import tool

    with pytest.raises(TypeError, match="under the framework's own decorator"):
        tap.stubbable(tool(plain))


VALUES = st.recursive(
    st.sampled_from([7, 7.0, "7", "7.0", 8, True, "true", 1, None, "null", "a", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)


@given(VALUES, VALUES, st.booleans())
def test_arguments_match_as_they_do_in_checks(actual, wanted, as_json):
    actual = json.dumps(actual) if as_json and isinstance(actual, dict | list) else actual
    assert tap._matches(actual, wanted) == (not any(differences(actual, wanted)))


def test_arguments_match_as_they_do_in_checks_for_every_pair_of_plain_values():
    values = [7, 7.0, "7", "7.0", "07", 8, True, "true", "True", 1, None, "null", "None", "a", '"a"', ""]
    assert [(a, w) for a in values for w in values if tap._matches(a, w) == any(differences(a, w))] == []
