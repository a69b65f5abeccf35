"""Guesses which part of a long post earned it its label."""

import re

from unmask.reading.reader import Post, PostReader, Window

_WORD = re.compile(r"[a-z]+")


def labelled_window(post: Post, reader: PostReader) -> Window:
    """The first of those with the most watch words. Any other would teach that harmless prose is harmful."""
    if len(post.windows) == 1:
        return post.windows[0]
    watched, plain = reader.revealer.watch_words, post.revealed.plain
    return max(
        post.windows, key=lambda window: len(watched.intersection(_WORD.findall(plain[window.start : window.end].lower())))
    )
