"""The ids that a run gives out. All hold the run's tag, so that one search finds all of its spans."""

import re
import secrets
import time
from typing import NamedTuple

_SESSION = re.compile(r"eval-([0-9a-f]{10})[0-9a-f]{8}-([0-9a-f]{12})-(\d+)-(\d+)(?:-stubbed)?")


class Origin(NamedTuple):
    """What a session id says about the scenario that it was made for."""

    run: str
    case_key: str
    repeat: int
    part: int  # counts the sessions of a scenario that starts new ones


class Ids:
    """The generator of one run's session ids and trace ids."""

    def __init__(self, tag: str | None = None) -> None:
        self.tag = tag or secrets.token_hex(5)

    def session(self, case_key: str = "0" * 12, repeat: int = 0, part: int = 0, *, stubbed: bool = False) -> str:
        """A new session's id. The tap refuses the prompts of a `stubbed` one unless it holds its stubs."""
        return f"eval-{self.tag}{secrets.token_hex(4)}-{case_key}-{repeat}-{part}" + "-stubbed" * stubbed

    def trace(self) -> str:
        """A new trace id. X-Ray wants the time first, and samplers want the last seven bytes random."""
        return f"{int(time.time()):08x}{self.tag}{secrets.token_hex(7)}"


def search_term(session_id: str) -> str:
    """The short part that only this session's id holds."""
    return session_id.split("-")[1]


def origin(session_id: str) -> Origin | None:
    found = _SESSION.fullmatch(session_id)
    return Origin(found[1], found[2], int(found[3]), int(found[4])) if found else None
