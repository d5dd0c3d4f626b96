"""Removing the reasoning that some models write into their text."""

import re

_TAGS = "think|thinking|thought|reasoning|scratchpad"
_SECTION = re.compile(rf"(?<!`)<({_TAGS})>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_OPENED_BY_THE_PROMPT = re.compile(r"\A.*?(?<!`)</think>", re.DOTALL)  # as DeepSeek's and Qwen's chat templates do


def without_thinking(text: str) -> str:
    """The text without sections such as `<thinking>` and `<reasoning>`, and without white space at its ends."""
    return _OPENED_BY_THE_PROMPT.sub("", _SECTION.sub("", text)).strip()
