"""Manifests, images, masks and simulated cohorts."""
