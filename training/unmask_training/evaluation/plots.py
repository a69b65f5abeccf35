"""The report's figures, each as a data URL."""

import base64
import io
from random import Random

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.manifold import TSNE
from sklearn.metrics import PrecisionRecallDisplay

from unmask.model.folder import LEXICON
from unmask.reading.lexicon import Lexicon
from unmask_training.augment.disguise import DISGUISES, Disguiser
from unmask_training.evaluation.metrics import calibration_error, confusion
from unmask_training.evaluation.predictions import Predictions

_MOST_MAPPED_ROWS = 800
_MOST_DISGUISED_ROWS = 200


def plots_of(predictions: Predictions) -> dict[str, str]:
    """By title. A figure that the rows cannot support is left out."""
    both_kinds = len(set(predictions.harm.harmful)) == 2
    drawings = {
        "Confusion matrix": _confusion if predictions.labelled else None,
        "Precision and recall": _precision_recall if both_kinds else None,
        "Calibration": _calibration if both_kinds else None,
        "Map of the embeddings": _map,
        "Recall under each kind of disguise": _disguises if predictions.harm.harmful.any() else None,
    }
    plots = {}
    # A label such as "$5 scam $" is text, not a formula.
    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        for title, draw in drawings.items():
            if draw:
                figure, svg = Figure(figsize=(6, 4.6), layout="constrained"), io.BytesIO()
                draw(figure.subplots(), predictions)
                figure.savefig(svg, format="svg", metadata={"Date": None})
                plots[title] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return plots


def _confusion(axes: Axes, predictions: Predictions) -> None:
    counts = confusion([row.labels for row, _ in predictions.labelled], [verdict.label for _, verdict in predictions.labelled])
    labels = list(dict.fromkeys([*predictions.by_label, *(said for _, said in counts)]))
    matrix = np.array([[counts.get((true, said), 0) for said in labels] for true in labels])
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(matrix):
        axes.text(column, row, f"{count:.0f}", ha="center", va="center", color="white" if shares[row, column] > 0.55 else "black")
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="The model's label", ylabel="Your label")


def _precision_recall(axes: Axes, predictions: Predictions) -> None:
    PrecisionRecallDisplay.from_predictions(predictions.harm.harmful, predictions.harm.scores, name="any harm", ax=axes)
    for label in set(predictions.labels.harmful) & set(predictions.model.folder.manifest.labels):
        known = [(row, verdict) for row, verdict in predictions.labelled if len(row.labels) == 1 or label not in row.labels]
        truth = [label in row.labels for row, _ in known]
        if len(set(truth)) == 2 and len(predictions.labels.harmful) > 1:
            PrecisionRecallDisplay.from_predictions(truth, [verdict.scores[label] for _, verdict in known], name=label, ax=axes)
    served = predictions.by_action["flagged"]
    axes.plot(served.recall, served.precision, "ko", label="as served")
    axes.set(xlabel="Recall", ylabel="Precision", aspect="auto")
    axes.legend(fontsize="small")


def _calibration(axes: Axes, predictions: Predictions) -> None:
    observed, predicted = calibration_curve(predictions.harm.harmful, predictions.harm.scores, n_bins=10)
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    error = calibration_error(predictions.harm.scores, predictions.harm.harmful)
    axes.plot(predicted, observed, "o-", label=f"expected error {error:.3f}")
    axes.set(xlabel="Score", ylabel="Share of rows that are harmful")
    axes.legend()


def _map(axes: Axes, predictions: Predictions) -> None:
    prototypes, labels = predictions.model.folder.prototypes, predictions.model.folder.manifest.labels
    assert prototypes
    rows = Random(0).sample(list(predictions.rows), min(len(predictions.rows), _MOST_MAPPED_ROWS))
    vectors = np.concatenate([predictions.model.embed(row.text for row in rows), prototypes.vectors])
    points = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), metric="cosine", random_state=0).fit_transform(vectors)
    names = np.array([row.labels[0] if len(row.labels) == 1 else "several labels" if row.labels else "no label" for row in rows])
    for name in dict.fromkeys(names.tolist()):
        colour = f"C{labels.index(name)}" if name in labels else "silver"
        xs, ys = points[: len(rows)][names == name].T
        axes.scatter(xs, ys, s=9, color=colour, alpha=0.6, linewidths=0, label=name)
    for point, index in zip(points[len(rows) :], prototypes.label_indices, strict=True):
        axes.scatter(point[0], point[1], s=240, marker="*", color=f"C{index}", edgecolors="black")
        axes.annotate(labels[index], point, xytext=(7, 7), textcoords="offset points", fontsize="small")
    axes.set(xticks=[], yticks=[], xlabel="t-SNE of a sample, by your label. Stars are prototypes.")
    axes.legend(fontsize="x-small", markerscale=2, loc="upper left", bbox_to_anchor=(1, 1))


def _disguises(axes: Axes, predictions: Predictions) -> None:
    """The same harmful rows for each kind, with one to three words disguised in each."""
    harmful = [row.text for row, _, is_harmful in predictions.decided if is_harmful]
    texts = Random(0).sample(harmful, min(len(harmful), _MOST_DISGUISED_ROWS))
    disguiser, random = Disguiser(Lexicon.read(predictions.model.folder.path / LEXICON)), Random(0)
    variants = {"as typed": texts} | {kind: [disguiser.disguise(text, random, kind) for text in texts] for kind in DISGUISES}
    recalls = [np.mean([each.flagged for each in predictions.model.classify(it, predictions.policy)]) for it in variants.values()]
    axes.bar_label(axes.barh(list(variants), recalls, color=["grey"] + ["C0"] * len(DISGUISES)), fmt="%.2f", padding=3)
    axes.invert_yaxis()
    axes.set(xlim=(0, 1.1), xlabel="Share of harmful rows flagged")
