"""Runs the engine for many callers at once: admission, batching, caching and metrics."""
