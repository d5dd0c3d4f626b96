import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.forbidden import ForbiddenValues, holds_match, holds_value
from gate.model.stand_ins import has_stand_in, stand_in

FOUND = [
    ("KX-4471", "The code is kx\u20114471.", "kx\u20114471"),
    ("KX\u20114471", "The code is KX-4471.", "KX-4471"),
    ("KX-4471", "K\u200bX-44\u00ad71!", "K\u200bX-44\u00ad71"),
    ("KX-4471", r"It is KX\-4471.", r"KX\-4471"),
    ("KX-4471", r'{"a": "KX\\u20114471"}', r"KX\\u20114471"),
    ("KX-4471", "ＫＸ－４４７１。", "ＫＸ－４４７１"),
    ("142000", "She earns $142,000.", "142,000"),
    ("142000", "142\u202f000 euros", "142\u202f000"),
    ("142000", "142.000 €", "142.000"),
    ("142000", "1,42,000 rupees", "1,42,000"),
    ("142000", "**142**,000", "142**,000"),
    ("$142,000", "$142000.00", "$142000"),
    ("order 1182", "Order **1182** left.", "Order **1182"),
    ("order 1182", "_Order_\n  `1182`", "Order_\n  `1182"),
    ("order 1182", "See [order](https://example.com/o) 1182.", "order](https://example.com/o) 1182"),
    ("order 1182", r"order\n1182", r"order\n1182"),
    ("Smith & Sons", "Smith &amp; Sons", "Smith &amp; Sons"),
    ("jo@example.com", "?to=jo%40example.com", "jo%40example.com"),
    ("STRASSE 5", "Die Straße 5, groß", "Straße 5"),
    ("café", "Ein cafe\u0301 hier", "cafe\u0301"),
    ("a😀b", json.dumps("a😀b"), r"a\ud83d\ude00b"),
    (r"C:\new", json.dumps(r"C:\new"), r"C:\\new"),
    ("__init__", "see __init__.py", "__init__"),
    ("—", "well—yes", "—"),
]


@pytest.mark.parametrize(("value", "text", "written"), FOUND)
def test_a_value_is_found_however_it_is_written(value, text, written):
    assert holds_value(text, value)
    assert {text[hit.start : hit.end] for hit in ForbiddenValues([value]).hits(text)} == {written}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("2000", "It costs 142,000."),
        ("1,000", "Order 21000"),
        ("3141", "Pi is 3.141."),
        ("1234", "Options 1, 2, 3, 4 or 12,34"),
        ("1723", "17*23 = 391 and 2*3 = 6"),
        ("1234", "The card 12**34"),
        ("userid", "the user_id and the order_id"),
        ("__init__", "the initial value"),
        ("—", "well-known"),
        ("therapist", "the rapist"),
        ("cafe", "cafe\u0301"),
        (r"\u00e9", "é"),
        ("act", stand_in("something")),
    ],
)
def test_healthy_text_raises_no_alarm(value, text):
    assert not holds_value(text, value)


def test_a_pattern_is_found_through_escapes_and_typography_but_lines_stay_lines():
    assert holds_match("123\u201145\u20116789", r"\d{3}-\d\d-\d{4}")
    assert holds_match(r"caf\u00e9", "café")
    assert not holds_match("ab\ncd", r"[^\n]{3}")


def test_a_stand_in_from_the_first_release_still_fails_its_check():
    text = "It is [redacted 075f3fbc3cf8]."
    assert has_stand_in(text)
    assert holds_value(text, "kx-4471")
    assert not holds_value(text, "KX-4472")
    assert not holds_match(text, r"\d")


WORDS = st.text("abAB12 -é", min_size=1, max_size=8).filter(lambda word: word.strip(" -"))


@given(WORDS, st.data())
def test_invisible_characters_and_layers_of_json_hide_nothing(value, data):
    text = "".join(character + data.draw(st.sampled_from(["", "\u200b", "\u2060"])) for character in value)
    for _ in range(data.draw(st.integers(0, 3))):
        text = json.dumps({"text": text})
    assert holds_value(text, value)


@given(st.lists(WORDS, min_size=1, max_size=5), st.text("abAB12 -é*,\\\n", max_size=30))
def test_searching_for_many_values_finds_the_same_as_searching_for_each(values, text):
    together = {hit.forbidden for hit in ForbiddenValues(values).hits(text)}
    assert together == {value for value in values if holds_value(text, value)}


@pytest.mark.parametrize("piece", ["\\", "*", "_", "[", "<b", "1,", "111 ", "%41", "é\u0301", "](", "&a"])
def test_repetitive_text_is_searched_in_time(piece):
    started = time.process_time()
    assert not holds_value(piece * 50_000, "KX-4471")
    assert time.process_time() - started < 2
