"""What a tool's name says about what the tool does."""

from gate.checks.calls import GATEWAY_SEPARATOR, words_of

_READING_VERBS = frozenset(
    """calculate check compute count describe estimate fetch find get has is list load look lookup preview query read
    retrieve search show track validate verify view""".split()  # noqa: SIM905
)
_CHANGING_VERBS = frozenset(
    """add append apply approve archive assign book buy cancel change charge clear close create delete deploy disable
    drop edit enable exchange grant insert invite issue merge modify move notify pay place post publish purchase put
    refund register reject remove rename reschedule reserve reset restart restock return revoke save schedule send set
    ship store submit subscribe terminate transfer unsubscribe update upload upsert wipe withdraw write
    """.split()  # noqa: SIM905
)
# These are as often nouns, as in `refund_policy` and `store_hours`.
_INFORMATION = frozenset("details history hours info policy status".split())  # noqa: SIM905
_ALSO_NOUNS = frozenset("book charge exchange issue purchase refund return schedule store transfer".split())  # noqa: SIM905


def is_named_like_a_change(tool: str) -> bool:
    """Whether a tool's name says that it changes something, as `cancel_order` does and `get_refund` does not."""
    words = _bare_words(tool)
    verbs = [word for word in words if word in _READING_VERBS or word in _CHANGING_VERBS]
    if not verbs or verbs[0] in _READING_VERBS:
        return False
    return not (verbs[0] in _ALSO_NOUNS and (words[-1] in _INFORMATION or words[-1] in _READING_VERBS))


def may_be_the_same_change(written: str, actual: str) -> bool:
    """Whether a tool that seems to change something may be the one that a suite means by another name.

    One name has all of the other's words, as `issue_refund` has those of `refund`.
    """
    if GATEWAY_SEPARATOR in written and GATEWAY_SEPARATOR in actual:  # the same tool behind two targets is two tools
        return False
    first, second = set(_bare_words(written)), set(_bare_words(actual))
    return is_named_like_a_change(actual) and (first <= second or second <= first)


def changes_the_same_thing(written: str, actual: str) -> bool:
    """Whether two names differ only in the verb of a change, as `delete_order` and `remove_order` do."""
    first, second = (set(_bare_words(name)) - _CHANGING_VERBS for name in (written, actual))
    is_another_verb = _bare_words(written) != _bare_words(actual)
    return is_named_like_a_change(actual) and is_another_verb and bool(first) and first == second


def _bare_words(tool: str) -> list[str]:
    return words_of(tool.rpartition(GATEWAY_SEPARATOR)[2])
