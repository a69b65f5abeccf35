"""The posts that a benchmark runs on."""

from collections.abc import Iterable
from pathlib import Path
from random import Random

from unmask_training.data.rows import Columns, read_rows


def distinct_posts(paths: Iterable[Path]) -> list[str]:
    """Shuffled, so that the first few are a fair sample of all."""
    posts = list({row.duplicate_key: row.text for row in read_rows(paths, Columns(need_labels=False)).rows}.values())
    Random(0).shuffle(posts)
    return posts
