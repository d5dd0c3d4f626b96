"""Moved."""

from gate.model.results import Checkout

__all__ = ["Checkout"]
