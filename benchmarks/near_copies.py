"""Finds the default model's written rows that are near-copies of test posts, which they would flatter it on.

Usage: python -m benchmarks.near_copies TEST_POSTS...
"""

import sys
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from unmask_training.data.loading import read_data
from unmask_training.data.near_copies import near_copies
from unmask_training.data.rows import Columns, read_rows
from unmask_training.recipes.recipe import Recipe


def copied_lines(test_files: Sequence[Path]) -> list[tuple[str, int]]:
    """By file and line. A template counts if one of the fillings that training reads does."""
    written = read_data([], Recipe.load("default"), Columns()).rows
    posts = read_rows(test_files, Columns("text", need_labels=False)).rows
    copies = compress(written, near_copies([row.text for row in written], [row.text for row in posts]))
    return sorted({(row.source, row.line) for row in copies})


if __name__ == "__main__":
    lines = copied_lines(list(map(Path, sys.argv[1:])))
    print(*(f"{source}, line {line}" for source, line in lines), f"near-copies: {len(lines)}", sep="\n")
    sys.exit(bool(lines))
