"""Slow, obvious twins of the fast code. They share nothing with it."""
