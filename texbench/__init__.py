"""Fast, patient-wise validation of texture classifiers for medical images."""

__version__ = "0.1.0.dev0"
