"""The record of the tries in which a trial's conversation broke down."""

from gate.model.results import Judgement
from gate.model.turns import Turn
from gate.model.values import Value


class Breakdown(Value):
    """What a trial's failed tries showed. A saved trace keeps it, since those tries may have left no spans."""

    abandoned: tuple[tuple[Turn, ...], ...] = ()  # the turns of each try before the last
    abandoned_gap: str | None = None  # why the tool calls of those tries are not all known
    judgement: Judgement | None = None  # set if the last try broke down too
    last_try: tuple[Turn, ...] = ()  # its turns, in that case
