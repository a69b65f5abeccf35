"""From a post as it was sent to the rows of token ids that the encoder reads."""
