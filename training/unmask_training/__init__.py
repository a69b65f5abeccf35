"""Offline training: from labelled posts to a model folder."""

import unmask  # noqa: F401  It turns off telemetry before any library that sends some is loaded.
