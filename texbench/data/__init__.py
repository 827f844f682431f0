"""Sheets to a cohort: manifests, their rows, and who is the same patient."""
