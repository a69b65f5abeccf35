"""Turns the taught posts that a model still gets wrong into its corrections."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
from tokenizers import Tokenizer

from unmask.encoders.backend import Floats
from unmask.encoders.weights import WORD_EMBEDDINGS, Weights
from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Assessment, Verdict
from unmask.model.folder import TABLES, TOKENIZER, ModelFolder
from unmask.policy.decision import SELF_HARM
from unmask.reading.languages.scripts import bare
from unmask.reading.tables import Tables
from unmask.scoring.corrections import SAME_POST_COSINE, Corrections, Corrector, stakes
from unmask_training.data.rows import Row

_REWORDING_COSINE = 0.72
# However long a post, a rewording differs from it by no more than about this many rare words.
_MOST_CHANGED_WORDS = 4
# A word counts fully up to the first, and least from the second.
_RARE_ZIPF, _COMMONEST_ZIPF = 5.0, 7.0
_LEAST_WEIGHT, _WEIGHT_OF_A_PIECE = 0.15, 0.6
_RANKED_WORDS = 1000
_BY_POST = [field.name for field in fields(Corrections)][:6]


def is_right(row: Row, verdict: Verdict) -> bool:
    return verdict.label in row.labels


def with_corrections(model: Moderator, taught: Sequence[tuple[Row, Assessment]], rewordings_too: bool) -> Corrections:
    """The model's own, less those that these replace. Each assessment is by the model without corrections."""
    manifest = model.folder.manifest
    corrector = model.corrector or Corrector(_empty(model.folder), model.folder.path, manifest.labels, manifest.benign_labels)
    old, posts = corrector.stored, [assessment.post for _, assessment in taught]
    wordings = np.stack([corrector.wording(post) for post in posts])
    lengths = _token_lengths(model.folder, old.centre)
    sizes = np.array([np.square(old.token_weights[post.tokens.ids] * lengths[post.tokens.ids]).sum() for post in posts])
    least_cosines = (1 - _MOST_CHANGED_WORDS / np.maximum(sizes, 1)).clip(_REWORDING_COSINE, SAME_POST_COSINE)
    new = (
        wordings,
        least_cosines if rewordings_too else np.full(len(posts), SAME_POST_COSINE),
        [manifest.labels.index(_label_for(row, each.verdict)) for row, each in taught],
        [manifest.labels.index(each.verdict.label) for _, each in taught],
        *zip(*(stakes(post, model.reader.revealer) for post in posts), strict=True),
    )
    kept = np.array([(wordings @ each).max() < SAME_POST_COSINE for each in old.wordings], bool)
    columns = ((name, getattr(old, name), each) for name, each in zip(_BY_POST, new, strict=True))
    return replace(old, **{name: np.concatenate([own[kept], np.array(each, own.dtype)]) for name, own, each in columns})


def _label_for(row: Row, verdict: Verdict) -> str:
    """For a plain removal, the likeliest harm. Nobody is taken to be at risk on such a guess."""
    return max(row.labels, key=lambda label: (label == verdict.label, label != SELF_HARM, verdict.scores[label]))


def _token_lengths(folder: ModelFolder, centre: Floats) -> Floats:
    return np.asarray(np.linalg.norm(Weights(folder.path).floats(WORD_EMBEDDINGS) - centre, axis=1))


def _empty(folder: ModelFolder) -> Corrections:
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
        else:
            # Enough to tell apart posts that have nothing else.
            weights[index] = _LEAST_WEIGHT / 20
    none = np.zeros(0, np.int64)
    by_post = (np.zeros((0, len(centre)), np.float32), np.zeros(0, np.float32), none, none, none, none)
    return Corrections(*by_post, weights / np.maximum(lengths, 1e-6), centre)
