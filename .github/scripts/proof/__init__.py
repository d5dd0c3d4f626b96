"""Tests, on a deployed stage of the assistant example, the assumptions in docs/unverified.md."""
