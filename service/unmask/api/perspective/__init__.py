"""Google's Perspective API."""

from unmask.api.perspective import analyze, discovery, suggest
from unmask.api.perspective.messages import error_reply

__all__ = ["ROUTERS", "error_reply"]

ROUTERS = (analyze.router, suggest.router, discovery.router)
