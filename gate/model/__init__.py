"""Results, errors and redaction: the values that every other package shares."""
