"""Labelled rows: reading, checking, splitting and drawing them."""
