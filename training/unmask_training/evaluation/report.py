"""One self-contained HTML page of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from unmask.errors import InputError
from unmask_training.evaluation.comparison import Comparison
from unmask_training.evaluation.plots import plots_of
from unmask_training.evaluation.predictions import Predictions

_WORST_MISTAKES = 20


def write_report(folder: Path, predictions: Predictions, notes: Sequence[str], comparison: Comparison | None) -> Path:
    wrong = sorted((each for each in predictions.decided if each[1].flagged != each[2]), key=lambda each: each[1].score)
    mistakes = {
        "Harmful rows that passed": [each[:2] for each in wrong if each[2]][:_WORST_MISTAKES],
        "Harmless rows that were flagged": [each[:2] for each in wrong[::-1] if not each[2]][:_WORST_MISTAKES],
    }
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = pages.get_template("report.html").render(
        predictions=predictions, notes=notes, plots=plots_of(predictions), mistakes=mistakes, comparison=comparison
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.html").write_text(page, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write the report in {folder}: {error.strerror}") from error
    return folder / "report.html"
