import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.large_json import read_converting

KEYS = st.sampled_from(["items", "other", '"'])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda part: st.lists(part) | st.dictionaries(KEYS, part)
)


@given(JSON, st.sampled_from([None, 1]))
def test_it_reads_what_the_standard_parser_does(value, indent):
    assert read_converting(json.dumps(value, indent=indent) + "\n", "items", lambda item: item) == value


def test_only_the_items_of_the_top_level_list_are_converted():
    text = '{"other": {"items": [1]}, "items": [2, 3], "last": [4]}'
    assert read_converting(text, "items", str) == {"other": {"items": [1]}, "items": ["2", "3"], "last": [4]}


@pytest.mark.parametrize("text", ["", '{"items": [1', '{"items": [1,]}', '{"items": [1 2]}', '{"a" 1}', "{} {}"])
def test_damaged_text_is_refused(text):
    with pytest.raises(ValueError, match="Expecting"):
        read_converting(text, "items", str)
