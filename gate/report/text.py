"""Making anyone's text safe to show."""

import re

from gate.model.values import shortened

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Control characters, and those that reverse the direction of the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )")
# GitHub finds mentions, references and links after parsing, so only a zero-width space stops them.
_LINKED = re.compile(r"[@#]|:(?=//)|\bwww(?=\.)|\bGH(?=-\d)", re.IGNORECASE)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", _ESCAPE_SEQUENCE.sub("", text))


def one_line(text: str, most: int = 2000) -> str:
    return shortened(" ".join(printable(text[: most * 4]).split()), most)


def without_commands(text: str) -> str:
    """The text with `##[` defused, which GitHub's runner obeys anywhere in a line of the log."""
    return text.replace("##[", "## [")


def markdown_prose(text: str, most: int = 1000) -> str:
    inert = _LINKED.sub("\\g<0>\u200b", _MARKDOWN.sub(r"\\\g<0>", one_line(text, most)))
    return inert.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_code(text: str, most: int = 300) -> str:
    """A code span that holds inside a table cell."""
    inside = one_line(text, most).replace("|", r"\|").replace("<!--", "<\u200b!--")
    if not inside:
        return "—"
    fence = "`" * (max(map(len, re.findall("`+", inside)), default=0) + 1)
    return f"{fence}{inside}{fence}" if fence == "`" else f"{fence} {inside} {fence}"
