"""Splits, forward selection, and the inner and outer modes."""
