"""From a user's files and flags to labelled rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unmask.errors import InputError
from unmask.model.folder import Fingerprints
from unmask.records import column_name
from unmask_training.data.categories import with_any_of_its_labels, with_one_label
from unmask_training.data.dataset import Dataset, build_dataset, clean, fingerprint
from unmask_training.data.labels import LabelSet, decision_map, expand_any_harmful, map_labels, parse_label_map
from unmask_training.data.rows import Columns, Row, Table, read_rows
from unmask_training.data.stored_labels import with_stored_labels
from unmask_training.data.templates import filled_templates
from unmask_training.recipes.recipe import DataSettings, Recipe


@dataclass(frozen=True)
class DataOptions:
    columns: Columns = Columns()  # noqa: RUF009
    benign: Sequence[str] = ()
    label_map: Sequence[str] = ()

    def mapping(self, known: LabelSet | None) -> dict[str, tuple[str, ...]]:
        """Whoever names a decision as a harmless label wants the decisions to be labels."""
        decisions = decision_map(known) if known else {}
        return (decisions if decisions.keys().isdisjoint(map(column_name, self.benign)) else {}) | parse_label_map(self.label_map)


def read_data(paths: Sequence[Path], recipe: Recipe, columns: Columns) -> Table:
    """With the rows that the recipe brings."""
    stored = recipe.data.stored_labels
    table, extra = read_rows(paths, replace(columns, need_labels=not stored)), read_rows(recipe.data.extra_rows, Columns())
    if stored and paths:
        table.rows = with_stored_labels(table.rows, recipe.data)
    templates = filled_templates(recipe.data.templates, recipe.seed) if recipe.data.templates else []
    return Table(table.rows + extra.rows + templates, table.skipped + extra.skipped)


def label_rows(
    rows: Sequence[Row], options: DataOptions, settings: DataSettings, known: LabelSet | None = None
) -> tuple[list[Row], LabelSet]:
    """`known` are the labels of a model that the rows are to add to."""
    mapped = map_labels(rows, options.mapping(known), known.names if known else ())
    if known and known.side_categories:
        # A moderator's "spam" is the model's category, where a file of examples asks for a label of that name.
        mapped = [with_any_of_its_labels(row, known) if row.is_feedback else row for row in mapped]
    labels = LabelSet.of(mapped, options.benign, known, settings.side_categories)
    return with_one_label(expand_any_harmful(mapped, labels), labels, settings.precedence), labels


def require_own_rows(rows: Sequence[Row], labels: LabelSet, known: LabelSet | None) -> None:
    """A prototype is the mean of the rows that have its label alone."""
    covered = {row.labels[0] for row in rows if len(row.labels) == 1} | set(known.names if known else ())
    if bare := [label for label in labels.names if label not in covered]:
        raise InputError(f"no training row has just the label {bare[0]!r}: add some that are not shared with another label")


def load_dataset(
    paths: Sequence[Path], recipe: Recipe, options: DataOptions, say: Callable[[str], None], known: LabelSet | None = None
) -> Dataset:
    table = read_data(paths, recipe, options.columns)
    options = replace(options, benign=options.benign or recipe.data.benign_labels)
    rows, labels = label_rows(clean(table.rows, recipe.data), options, recipe.data, known)
    earlier = Fingerprints.read(Path(recipe.encoder.name))
    dataset = build_dataset(rows, labels, recipe.data, recipe.seed, earlier.trained)
    say(dataset.summary(table.skipped))
    require_own_rows(dataset.training, labels, known)
    if unknown := sorted(recipe.verdicts.review.keys() - labels.harmful):
        raise InputError(f"verdicts.review.{unknown[0]}: not one of the harmful labels ({', '.join(labels.harmful)})")
    # As the files spell them too, since a recipe may have cleaned them.
    held_out = {(row.source, row.line) for row in dataset.validation}
    as_typed = table.rows if recipe.data.remove else []
    training = [*dataset.training, *(row for row in as_typed if (row.source, row.line) not in held_out)]
    validation = [*dataset.validation, *(row for row in as_typed if (row.source, row.line) in held_out)]
    calibrated = frozenset(map(fingerprint, validation)).union(earlier.calibrated or ())
    return replace(dataset, fingerprints=Fingerprints(earlier.trained.union(map(fingerprint, training)), calibrated))
