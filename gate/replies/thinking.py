"""Removing the reasoning that some models write into their text."""

import re

_THINKING = re.compile(r"(?<!`)<(think(?:ing)?)>.*?(?:</\1>|\Z)", re.DOTALL)


def without_thinking(text: str) -> str:
    """The text without `<thinking>` and `<think>` sections, and without white space at its ends."""
    return _THINKING.sub("", text).strip()
