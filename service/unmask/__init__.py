"""Unmask: moderation that reads through algospeak."""

import os

from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Evidence, Passage, PersonalData, Verdict
from unmask.errors import UnmaskError
from unmask.reading.reveal.revealed import Disguise

__all__ = ["Disguise", "Evidence", "Moderator", "Passage", "PersonalData", "UnmaskError", "Verdict"]

# ONNX Runtime uploads usage events and writes a device id unless this is set before it loads, which is only with a model.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
