"""The audit and draft commands, which work from recorded sessions."""
