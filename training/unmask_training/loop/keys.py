"""Draws the rows that the supervised encoder reads: `<label>: <text>`, and `no <category>: <text>`."""

from random import Random

from unmask.reading.reader import PostReader
from unmask_training.data.dataset import Dataset
from unmask_training.data.rows import Row
from unmask_training.recipes.recipe import ObjectiveSettings

_SHORT_ROWS_A_KEY = 300


class Keys:
    def __init__(self, dataset: Dataset, settings: ObjectiveSettings, reader: PostReader) -> None:
        labels = self._labels = dataset.labels
        self._settings = settings
        self._reader = reader
        # A key is there to carry its label, and a short one does that as well as a long one.
        # English ones first, as the label's name is.
        rows = sorted(dataset.training, key=lambda row: (bool(row.language), len(row.text)))
        self._rows = {name: _shortest([row for row in rows if row.labels == (name,)]) for name in labels.names}
        self._rows |= {
            name: _shortest([row for row in rows if name in (row.categories or ())]) for name in labels.side_categories
        }

    def of_labels(self, random: Random) -> tuple[list[list[int]], list[int]]:
        """With the index of each one's label."""
        names = self._labels.names
        indices = [index for index in range(len(names)) for _ in range(self._settings.keys_per_label)]
        return [self._drawn(names[index], names[index], random) for index in indices], indices

    def of_categories(self, random: Random) -> list[list[int]]:
        """For each, one that holds it and then one that does not."""
        pairs = (((name, name), (f"no {name}", self._labels.benign[0])) for name in self._labels.categories)
        return [self._drawn(title, rows_of, random) for pair in pairs for title, rows_of in pair]

    def key(self, title: str, plain: str) -> list[int]:
        return self._reader.windows(f"{title}: {plain}")[0].ids

    def _drawn(self, title: str, rows_of: str, random: Random) -> list[int]:
        rows = self._rows[rows_of]
        ids = self.key(title, self._reader.revealer.reveal(random.choice(rows).text).plain if rows else "")
        return [*ids[:-1][: self._settings.key_tokens - 1], ids[-1]]


def _shortest(rows: list[Row]) -> list[Row]:
    return rows[: max(_SHORT_ROWS_A_KEY, sum(not row.language for row in rows) // 3)]
