"""Judges a model on rows that it has not seen, as it would be served."""
