"""Files of posts in, verdicts out."""
