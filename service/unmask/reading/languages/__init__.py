"""Which language a post is in, and whether the model reads it."""
