"""Finds the terms that a community has begun to use as code."""
