"""From posts to verdicts, without HTTP."""
