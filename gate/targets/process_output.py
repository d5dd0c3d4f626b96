"""The end of what the agent's process printed, without the secrets that the gate can recognise in it."""

import re
from collections import deque
from collections.abc import Mapping
from typing import IO

from gate.model.secrets import REDACTED, Secrets

LINES_KEPT = 30
LONGEST_LINE = 4000
_SECRET_NAME = r"key|token|secret|passw(?:or)?d|passphrase|credential|authorization|headers|cookie|dsn|webhook"
# What a .env file or a secrets manager gave the agent is known only by where it appears, or by how it starts.
_SHAPES = re.compile(
    rf"""(?P<before>(?:{_SECRET_NAME})s?["']?[ \t]?[=:][ \t]?["']?(?:(?:bearer|basic)[ ])?|bearer[ ])[^\s"',]{{8,}}
    |(?P<user>://[^\s/:@]{{0,200}}:)[^\s/@]+(?=@)
    |\b(?:sk-|gh[pousr]_|github_pat_|xox[abp]-|lsv2_|hf_|AIza|ABSK|bedrock-api-key-)[\w=+/-]{{16,}}""",
    re.IGNORECASE | re.VERBOSE,
)


class LastOutput:
    """The last lines of a process's output."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._lines: deque[str] = deque(maxlen=LINES_KEPT)
        self._secrets = Secrets()
        for name, value in environment.items():
            if re.search(_SECRET_NAME, name, re.IGNORECASE):
                for line in value.splitlines():
                    self._secrets.add(line.strip())

    def follow(self, output: IO[str]) -> None:
        """Read until the output ends. A long line is cut between words, so that no secret is cut in two."""
        is_mid_line = False
        while piece := output.readline(LONGEST_LINE):
            is_cut = len(piece) == LONGEST_LINE and not piece.endswith("\n")
            if not is_mid_line:
                self._lines.append(f"{piece.rpartition(' ')[0]} …" if is_cut else piece.rstrip("\n"))
            is_mid_line = is_cut

    def described(self) -> str:
        if not (lines := self._lines.copy()):
            return "It printed nothing."
        text = self._secrets.scrub("\n".join(lines))
        return "Its last output was:\n" + _SHAPES.sub(rf"\g<before>\g<user>{REDACTED}", text)
