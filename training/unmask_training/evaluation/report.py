"""One self-contained HTML page of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

from unmask.engine.verdict import Verdict
from unmask_training.data.rows import Row
from unmask_training.evaluation.comparison import Comparison
from unmask_training.evaluation.metrics import LANGUAGE_COLUMNS
from unmask_training.evaluation.pages import write_page
from unmask_training.evaluation.plots import plots_of
from unmask_training.evaluation.predictions import Predictions

_MOST_LISTED_MISTAKES = 100
# With fewer, a share is uncertain by about a tenth or more.
_LEAST_ROWS_TO_TRUST = 100


def _mistakes(predictions: Predictions) -> dict[str, list[tuple[Row, Verdict]]]:
    """The surest first."""
    rising = sorted(predictions.decided, key=lambda each: each[1].score)
    caught = [(row, verdict) for row, verdict, harmful in rising[::-1] if harmful and verdict.flagged]
    alarms = [(row, verdict) for row, verdict, harmful in rising[::-1] if verdict.flagged and not harmful]
    return {
        "Harmful posts that passed": [(row, verdict) for row, verdict, harmful in rising if harmful and not verdict.flagged],
        "Harmless posts that were flagged": alarms,
        "Harmful posts flagged under the wrong label": [each for each in caught if each[1].label not in each[0].labels],
    }


def write_report(folder: Path, predictions: Predictions, notes: Sequence[str], comparison: Comparison | None) -> Path:
    harmful = int(predictions.harm.harmful.sum())
    return write_page(
        folder / "report.html",
        "evaluation/report.html",
        predictions=predictions,
        notes=notes,
        language_columns=LANGUAGE_COLUMNS,
        plots=plots_of(predictions),
        mistakes=_mistakes(predictions),
        comparison=comparison,
        harmful=harmful,
        harmless=len(predictions.decided) - harmful,
        most_listed=_MOST_LISTED_MISTAKES,
        least_rows=_LEAST_ROWS_TO_TRUST,
    )
