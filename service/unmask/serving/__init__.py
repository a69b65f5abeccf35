"""Admission, batching and metrics around the engine."""
