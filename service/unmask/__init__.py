"""Unmask: moderation that reads through algospeak."""

from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Passage, Verdict
from unmask.errors import UnmaskError
from unmask.reading.reveal.revealed import Disguise

__all__ = ["Disguise", "Moderator", "Passage", "UnmaskError", "Verdict"]
