"""Reveal: from a post as typed to the plain text that is encoded."""
