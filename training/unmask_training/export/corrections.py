"""Turns the taught posts that a model still gets wrong into its corrections."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
from tokenizers import Tokenizer

from unmask.encoders.backend import Floats
from unmask.encoders.weights import WORD_EMBEDDINGS, Weights
from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Assessment, Verdict
from unmask.model.folder import TABLES, TOKENIZER, ModelFolder, open_reader
from unmask.policy.decision import SELF_HARM
from unmask.reading.languages.scripts import bare
from unmask.reading.reveal.revealer import Revealer
from unmask.reading.tables import Tables
from unmask.scoring.corrections import SAME_POST_COSINE, Corrections, Corrector
from unmask_training.data.rows import Row

_DOUBT = 0.01
_REWORDING_COSINE, _COSINE_TO_EXCUSE_DANGER = 0.72, 0.8
_BROADEST_HARM = "harassment"
_DANGERS = ("violence", SELF_HARM)
# However long a post, a rewording differs from it by no more than about this many rare words.
_MOST_CHANGED_WORDS = 4
# A word counts fully up to the first, and least from the second.
_RARE_ZIPF, _COMMONEST_ZIPF = 5.0, 7.0
_LEAST_WEIGHT, _WEIGHT_OF_A_PIECE = 0.15, 0.6
# What makes an alarming word innocent, or an innocent one code, is the other words.
_WEIGHT_OF_A_WATCH_WORD = 0.5
_RANKED_WORDS = 1000
_BY_POST = [field.name for field in fields(Corrections)][:5]


def is_right(row: Row, verdict: Verdict) -> bool:
    return verdict.label in row.labels


def is_surely_right(row: Row, verdict: Verdict) -> bool:
    """Under any sensible thresholds."""
    return is_right(row, verdict) and not _DOUBT < verdict.score < 1 - _DOUBT


def with_corrections(model: Moderator, taught: Sequence[tuple[Row, Assessment]], rewordings_too: bool) -> Corrections:
    """The model's own, less those that these replace. Each assessment is by the model without corrections."""
    folder, manifest = model.folder, model.folder.manifest
    revealer = open_reader(folder.path, manifest.text).revealer
    old = model.corrector.stored if model.corrector else _empty(folder, revealer)
    corrector = Corrector(old, folder.path, manifest.labels, manifest.benign_labels, revealer)
    posts, squares = [each.post for _, each in taught], np.square(old.token_weights * _token_lengths(folder, old.centre))
    labels = [_likeliest(row.labels, each.verdict) for row, each in taught]
    old_labels = [_likeliest(manifest.harmful_labels, each.verdict) for _, each in taught]
    excuses_danger = np.isin(labels, manifest.benign_labels) & np.isin(old_labels, _DANGERS)
    least = np.where(excuses_danger, _COSINE_TO_EXCUSE_DANGER, _REWORDING_COSINE) if rewordings_too else SAME_POST_COSINE
    sizes = np.array([max(1, squares[post.tokens.ids].sum()) for post in posts])
    wordings = np.stack([corrector.wording(post) for post in posts])
    new = (
        wordings,
        (1 - _MOST_CHANGED_WORDS / sizes).clip(least, SAME_POST_COSINE),
        *(list(map(manifest.labels.index, each)) for each in (labels, old_labels)),
        list(map(corrector.stakes, posts)),
    )
    kept = (old.wordings @ wordings.T).max(axis=1) < SAME_POST_COSINE
    columns = ((name, getattr(old, name), each) for name, each in zip(_BY_POST, new, strict=True))
    return replace(old, **{name: np.concatenate([own[kept], np.array(each, own.dtype)]) for name, own, each in columns})


def _likeliest(labels: Sequence[str], verdict: Verdict) -> str:
    """Nobody is taken to be at risk on a guess."""
    if _BROADEST_HARM in labels and verdict.score < _DOUBT and verdict.label not in labels:
        # Among scores so low, the highest is chance.
        return _BROADEST_HARM
    return max(labels, key=lambda label: (label == verdict.label, label != SELF_HARM, verdict.scores[label]))


def _token_lengths(folder: ModelFolder, centre: Floats) -> Floats:
    return np.asarray(np.linalg.norm(Weights(folder.path).floats(WORD_EMBEDDINGS) - centre, axis=1))


def _empty(folder: ModelFolder, revealer: Revealer) -> Corrections:
    centre, tables = Weights(folder.path).floats(WORD_EMBEDDINGS).mean(axis=0), Tables.read(folder.path / TABLES)
    zipfs = dict(tables.zipf_by_word)
    for words in tables.words_by_language.values():
        for rank, word in enumerate(words.split()[:_RANKED_WORDS], start=1):
            # By Zipf's law, from a commonest word that is a twentieth of all.
            zipfs[word] = max(zipfs.get(word, 0), 7.9 - float(np.log10(rank)))
    lengths = _token_lengths(folder, centre)
    weights = np.zeros(len(lengths), np.float32)
    for token, index in Tokenizer.from_file(str(folder.path / TOKENIZER)).get_vocab().items():
        if any(map(str.isalnum, token)):
            rarity = (_COMMONEST_ZIPF - zipfs.get(bare(token.lstrip("Ġ▁")), 0)) / (_COMMONEST_ZIPF - _RARE_ZIPF)
            weights[index] = _WEIGHT_OF_A_PIECE if token.startswith("##") else min(1, max(_LEAST_WEIGHT, rarity))
            weights[index] *= _WEIGHT_OF_A_WATCH_WORD if token in revealer.watch_words else 1
        else:
            # Enough to tell apart posts that have nothing else.
            weights[index] = _LEAST_WEIGHT / 20
    none = np.zeros(0, np.int64)
    by_post = (np.zeros((0, len(centre)), np.float32), np.zeros(0, np.float32), none, none, np.zeros((0, 3), np.int64))
    return Corrections(*by_post, weights / np.maximum(lengths, 1e-6), centre)
