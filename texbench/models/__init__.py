"""The model file, and what writes and reads it."""
