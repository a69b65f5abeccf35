"""Turns a post as it was sent into the words that a reader sees. `formats.py` is the way in."""
