"""Offline training: from labelled posts to a model folder."""
