"""Undoes disguises. `revealer.py` is the way in."""
