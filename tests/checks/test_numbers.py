import time
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.numbers import numbers_in


def read(text):
    return list(numbers_in(text))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("It costs $1,234.50.", "1234.5"),
        ("12 500, 12\u202f500, 12'500 or 12_500", "12500 12500 12500 12500"),
        ("1.234,56 or 1.234.567 or 12.500 € or 1 234,5", "1234.56 1234567 12500 1234.5"),
        ("24,90 EUR, 0,125 l and 1.234 kg", "24.9 0.125 1.234"),
        ("₹1,42,000", "142000"),
        ("1{,}234 and 12\\,500", "1234 12500"),
        ("Rs.391. USD391 R$391 #391 (391) **391**, _391_, `391`", "391 391 391 391 391 391 391 391"),
        ("答案是35.325元, 3万", "35.325 30000"),
        ("about .5, 15% and ３", "0.5 15 3"),
        ("-5, \u20115, –5, −$5, $-5, minus 5", "-5 -5 -5 -5 -5 -5"),
        ("10-5, 10 - 5, 10 minus 5, (2)-5, 5%-6%", "10 5 10 5 10 5 2 5 5 6"),
        ("- 5 lamps—14", "5 14"),
        ("391k, 1.2M, $5m, 3bn, 2.5 million, 2 dozen", "391000 1200000 5000000 3000000000 2500000 24"),
        ("5m, 5kg, 5 km, 5MB, 273 K, 10am, 14th, 14-day, 25m², 3x", "5 5 5 5 273 10 14 14 25 3"),
        ("1.5e3, 1.5 × 10^3, 1.5×10⁻³, 1e-07", "1500 1500 0.0015 0.0000001"),
        ("½, 1½, 1 3/4, 4/5 stars, 14/20", "0.5 1.5 1.75 4 14"),
        ("10², 2^10, v42, 3f2a, KX-14, ORD-1182-7, 1.2.3, 10.0.0.1", ""),
        ("2024-05-14, 14/05/2024, 10:30, 10:30:15, 555-123-4567", ""),
        ("from 10:00", "10"),
        ("See https://example.com/orders/391 and [this](https://example.com/7) [2].", ""),
        ("3,7,11", "3 7 11"),
        ("1. Open it\n2. Take 14\n3) Close it", "14"),
        ("### 1. Open\n**2.** Close\nStep 3: Go", ""),
        ("Do this: 1. Open it. 2. Close it.", ""),
        ("Either (1) wait or (2) pay 9.", "9"),
        ("391. Anything else?", "391"),
        ("1.", "1"),
        ("Apples: 1. Pears: 2. That is all.", "1 2"),
        ("Fourteen lamps, twenty-one bulbs, zero fuses, a dozen plugs", "14 21 0 12"),
        ("three hundred and ninety-one; two thousand five hundred; minus five", "391 2500 -5"),
        ("two-thirds, twenty-first, half a million, two and a half, two point five, often, no one", ""),
        ("One.", "1"),
    ],
)
def test_the_numbers_in_a_text(text, numbers):
    assert read(text) == [Decimal(number) for number in numbers.split()]


@given(
    st.decimals(-(10**9), 10**9, places=2),
    st.sampled_from([("", "."), (",", "."), (" ", "."), ("\u202f", ","), ("'", "."), (".", ","), ("", ",")]),
    st.sampled_from(["{}", "It is {}.", "**{}** euros", "Total: {}\nThanks", "| {} |", "({})"]),
)
def test_an_amount_is_read_whole_in_each_convention(amount, separators, sentence):
    written = f"{amount:,}".translate(dict(zip(map(ord, ",."), separators, strict=True)))
    assert read(sentence.format(written)) == [amount]


@pytest.mark.parametrize("piece", ["1", "1,", "1.", "111 ", "1-", "*a", "[1", "_a ", " ", "1. a\n", "a hundred ", "1a"])
def test_a_long_text_is_read_in_linear_time(piece):
    started = time.process_time()
    read(piece * 50_000)
    assert time.process_time() - started < 3
