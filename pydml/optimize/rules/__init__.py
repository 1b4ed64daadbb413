"""Rewrite rules. A rule takes a Call, and gives one with the same value and errors, or None if it does not apply."""

from pydml.optimize.rules import masks, products, simplifications  # noqa: F401 - importing them declares their rules
from pydml.optimize.rules.declaring import RULES, SPECIALISATIONS

__all__ = ["RULES", "SPECIALISATIONS"]
