"""No invented, spliced or misplaced quote survives, and honest ones do."""

import json
import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gate.clients.models import InvalidAnswer
from gate.judges.evidence.contract import Scope, verified
from gate.judges.evidence.quotes import SourceText, fold, is_blank
from gate.model.pointer import child
from tests.judges.evidence.conftest import WRONG, cli, lesson_of

WORDS = ["is", "not", "allowed", "水桶", "两个底面。", "35.325", "café", "“open”", "it’s", "한글", "😀", "≠", "Bases"]
words = st.lists(st.sampled_from(WORDS), min_size=3, max_size=12)
gaps = st.sampled_from([" ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000"])
forms = st.sampled_from(["NFC", "NFD"])


def passing(pointer, quote, status="PASS"):
    return {"id": "a", "status": status, "reason": "", "evidence": [{"pointer": pointer, "quote": quote}]}


def stands(verdict, subject, scope=None):
    try:
        verified(verdict, subject, scope)
    except InvalidAnswer:
        return False
    return True


def numbered(chosen):
    return [f"{word}<{n}>" for n, word in enumerate(chosen)]


@given(st.text(min_size=1), st.text(), st.data())
def test_any_run_of_any_text_stands_under_any_key(text, key, data):
    text = unicodedata.normalize("NFC", text)
    start = data.draw(st.integers(0, len(text) - 1))
    quote = text[start : data.draw(st.integers(start + 1, len(text)))]
    assume(not is_blank(quote))

    (evidence,) = verified(passing(child("", key), quote), {key: text}).evidence

    assert fold(evidence.quote) == fold(quote).strip()
    assert evidence.before + evidence.quote + evidence.after in text


@given(words, gaps, gaps, forms, forms, st.sampled_from([0, *range(960, 1000)]), st.data())
def test_a_retyped_quote_stands_and_is_shown_in_the_sources_own_words(
    chosen, gap, other_gap, form, other_form, lead, data
):
    chosen = numbered(chosen)
    start = data.draw(st.integers(0, len(chosen) - 1))
    run = chosen[start : data.draw(st.integers(start + 1, len(chosen)))]
    retyped = other_gap.join(run).translate(str.maketrans("“”’", '""\''))
    subject = {"text": "-" * lead + unicodedata.normalize(form, gap.join(chosen))}

    (evidence,) = verified(passing("/text", unicodedata.normalize(other_form, retyped)), subject).evidence

    assert evidence.quote == unicodedata.normalize(form, gap.join(run))


@given(words, st.sampled_from([" ", " ... ", "…", " […] ", ""]), st.sampled_from(["PASS", "FAIL"]), st.data())
def test_no_spliced_quote_stands(chosen, joint, status, data):
    chosen = numbered(chosen)
    cut = data.draw(st.integers(1, len(chosen) - 2))
    spliced = " ".join(chosen[:cut]) + joint + " ".join(chosen[data.draw(st.integers(cut + 1, len(chosen) - 1)) :])

    assert not stands(passing("/text", spliced, status), {"text": " ".join(chosen)})


@given(words, st.sampled_from("z9非!"), st.booleans(), st.data())
def test_no_quote_with_an_invented_character_stands(chosen, character, replaces, data):
    text = " ".join(chosen)
    place = data.draw(st.integers(0, len(text) - 1))

    assert not stands(passing("/text", text[:place] + character + text[place + replaces :]), {"text": text})


@given(words, st.data())
def test_no_quote_stands_at_another_pointer(chosen, data):
    subject = {"steps": numbered(chosen)}
    here = data.draw(st.integers(0, len(chosen) - 1))
    others = [f"/steps/{n}" for n in range(len(chosen) + 1) if n != here]
    elsewhere = [*others, "", "/steps", "/steps/-", "/steps/-1", "/steps/*", f"/steps/0{here}", f"steps/{here}"]

    assert stands(passing(f"/steps/{here}", subject["steps"][here]), subject)
    assert not any(stands(passing(pointer, subject["steps"][here]), subject) for pointer in elsewhere)


@given(st.text('ae \n\u0301\u0323\u0338=한\u1112\u1161\u11ab“"', max_size=12), st.text('ae \u0301=é"', max_size=4))
def test_what_is_shown_is_always_a_run_of_the_source_that_folds_to_the_quote(source, quote):
    run = SourceText(source).locate(quote)

    assert bool(run) == (not is_blank(quote) and fold(quote).strip() in fold(source))
    if run and not any(map(unicodedata.combining, fold(source))):
        assert fold(source[run]) == fold(quote).strip()


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("It is not allowed", "is ... allowed"),
        ("not able", "notable"),
        ("Two bases", "two bases"),
        ("10 cm²", "10 cm2"),
        ("a − b", "a - b"),
        ("水桶，一个", "水桶,一个"),
        ("a =\u0338 b", "a ="),
        ("5' tall", '5" tall'),
        ("a b", " "),
        ("a\u200bb", "\u200b"),
        ("a", ""),
        (35.325, "35.3"),
        (35.325, 35.325),
        (True, "True"),
        (None, "null"),
        (["a"], "a"),
    ],
)
def test_nothing_else_is_folded(source, quote):
    assert not stands(passing("/x", quote), {"x": source})


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["PASS", "FAIL", "/x", "a", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "status", "evidence", "reason", "pointer", "quote"]), inner)
    ),
)


@given(json_values)
def test_no_shape_of_answer_passes_without_a_quote_or_crashes(verdict):
    assert not stands(verdict, {}) or verdict["status"] == "FAIL"


def test_a_rubric_narrows_where_quotes_come_from():
    subject, scope = {"body": "one base", "title": "one base", "key": "one base"}, Scope({"/body"}, {"/key"}, False)

    assert stands(passing("/body", "one"), subject, scope)
    assert stands(passing("/key", "one", "FAIL"), subject, scope)
    assert not stands(passing("/title", "one"), subject, scope)
    assert not stands(passing("/title", "one", "FAIL"), subject, scope)
    assert not stands(passing("/key", "one"), subject, scope)
    assert not stands(passing("/body", "one", "NOT_APPLICABLE"), subject, scope)


def verify(desk, subject, verdicts, *options):
    return cli("verify", desk.write("subject.json", subject), desk.write("verdicts.json", verdicts), *options)


def test_verify_prints_only_the_list_and_exits_0_when_every_verdict_stands(desk):
    verdicts = [passing("/price", "1.10"), passing("/text", "两个底面", "FAIL"), {"id": "b", "status": "FAIL"}]

    result = verify(desk, '{"price": 1.10, "text": "水桶有两个底面"}', verdicts)

    assert (result.exit_code, json.loads(result.output)) == (0, verdicts)


def test_verify_turns_each_verdict_that_does_not_stand_into_an_error(desk):
    one_bad_quote = passing("/n", "7", "FAIL")
    one_bad_quote["evidence"].append({"pointer": "/gone", "quote": "7"})
    verdicts = [passing("/n", "7"), {"id": "a", "status": "PASS", "evidence": []}, one_bad_quote, {}, "PASS"]

    result = verify(desk, {"n": 7}, [*verdicts, passing("/n", "7", "ERROR")])

    assert result.exit_code == 1
    assert [verdict["status"] for verdict in json.loads(result.stdout)] == ["PASS", *["ERROR"] * 5]


@pytest.mark.parametrize("verdicts", [[], {"id": "a"}, "[{", ""])
def test_verify_refuses_what_is_no_list_of_verdicts(desk, verdicts):
    result = verify(desk, {"n": 7}, verdicts)

    assert (result.exit_code, result.stdout) == (2, "")
    assert "verdicts.json" in result.stderr


def test_verify_with_a_rubric_refuses_a_title_and_an_unknown_assertion(desk):
    honest = passing("/artifacts/lesson/questions/0/explanation", "two bases", "FAIL")
    verdicts = [honest | {"id": "object"}, passing("/artifacts/lesson/title", "flawless") | {"id": "object"}, honest]

    result = verify(desk, {"artifacts": {"lesson": lesson_of(WRONG)}}, verdicts, "--rubric", "rubric.json")

    assert [verdict["status"] for verdict in json.loads(result.stdout)] == ["FAIL", "ERROR", "ERROR"]


@given(st.text("ab ", min_size=15, max_size=500), st.data())
def test_the_index_finds_what_a_plain_search_finds(source, data):
    start = data.draw(st.integers(0, len(source) - 15))
    quote = source[start : start + data.draw(st.integers(15, 60))] + data.draw(st.sampled_from(["", "a", "c"]))
    indexed = SourceText(source)
    for _ in range(60):
        indexed.locate("a")

    assert indexed.locate(quote) == SourceText(source).locate(quote)
