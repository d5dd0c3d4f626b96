"""A user's own check."""


def holds(subject):
    return "1234" not in repr(subject)
