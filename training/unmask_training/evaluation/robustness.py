"""Recall when a model's harmful rows are disguised."""

from random import Random

from unmask.model.folder import LEXICON
from unmask.reading.lexicon import Lexicon
from unmask_training.augment.disguise import DISGUISES, Disguiser
from unmask_training.evaluation.predictions import Predictions

_MOST_ROWS = 200


def recall_by_disguise(predictions: Predictions) -> dict[str, float]:
    """The same rows for each kind, with one to three words disguised in each. Empty if no row is harmful."""
    harmful = [row.text for row, _, is_harmful in predictions.decided if is_harmful]
    texts = Random(0).sample(harmful, min(len(harmful), _MOST_ROWS))
    if not texts:
        return {}
    disguiser = Disguiser(Lexicon.read(predictions.model.folder.path / LEXICON))
    variants = {"as typed": texts}
    for kind in DISGUISES:
        random = Random(0)
        variants[kind] = [disguiser.disguise(text, random, kind) for text in texts]
    verdicts = {kind: predictions.model.classify(disguised, predictions.policy) for kind, disguised in variants.items()}
    return {kind: sum(verdict.flagged for verdict in each) / len(texts) for kind, each in verdicts.items()}
