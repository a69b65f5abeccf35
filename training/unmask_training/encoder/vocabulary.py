"""Gives an English encoder other languages' tokens, each starting from the English tokens that mean the same.

A multilingual sentence encoder says which those are, as in WECHSEL (Minixhofer, Paischer and Rekabsaz 2022). It knows few rude
words, so a glossary gives those. The layers, and the English tokens, stay as they are.
"""

import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import islice

import torch
from tokenizers import Tokenizer

from unmask.encoders.backend import BatchBudget
from unmask.encoders.batches import group_by_length
from unmask_training.data.glossary import Gloss
from unmask_training.data.language_tables import frequencies
from unmask_training.encoder.encoder import Encoder, load_encoder
from unmask_training.encoder.pieces import CONTINUES, NORMALIZER, extended, new_tokens
from unmask_training.recipes.recipe import EncoderSettings, VocabularySettings

_ENGLISH_TOKENS = 11_000
_NEIGHBOURS = 6
_TEMPERATURE = 0.04
# Below the first cosine, the nearest English word is no translation. At the second it surely is.
_DOUBTFUL_COSINE, _SURE_COSINE = 0.6, 0.9
_FRAME = "those {} are here"
_BUDGET = BatchBudget(rows=1024, padded_tokens=4096)
_ROWS_AT_ONCE = 2000


@torch.no_grad()
def extend_vocabulary(
    encoder: Encoder,
    tokenizer: Tokenizer,
    settings: VocabularySettings,
    texts_by_language: Mapping[str, Sequence[str]],
    glossary: Sequence[Gloss],
    watch_words: Sequence[str],
) -> tuple[Tokenizer, torch.Tensor]:
    """The wider tokenizer, and [new tokens, width] to add to the word embeddings."""
    teacher, teacher_tokenizer = load_encoder(EncoderSettings(name=settings.multilingual_encoder), 16)
    teacher.to(encoder.transformer.device)
    teacher_tokenizer.no_padding()
    needed = [gloss.word for gloss in glossary]
    tokens = new_tokens(tokenizer, teacher_tokenizer, texts_by_language, needed, watch_words, settings.tokens)
    table = encoder.transformer.get_input_embeddings().weight
    ids = dict(sorted(tokenizer.get_vocab().items(), key=lambda item: item[1]))
    glosses = {NORMALIZER.normalize_str(gloss.word): gloss.english for gloss in reversed(_unshared(glossary, texts_by_language))}
    words = [token for token in ids if len(token) > 1 and token.isascii() and token.isalpha()]
    words = list(dict.fromkeys([*words[:_ENGLISH_TOKENS], *(word for word in (*watch_words, *glosses.values()) if word in ids)]))
    meanings, english = _embed(teacher, teacher_tokenizer, words), table[[ids[word] for word in words]]

    endings = table[[index for token, index in ids.items() if token.startswith(CONTINUES) and token.isascii()]]
    rows = endings.mean(dim=0).repeat(len(tokens), 1)
    starts = [at for at, token in enumerate(tokens) if not token.startswith(CONTINUES) and token not in glosses]
    spelt = [unicodedata.normalize("NFC", tokens[at]) for at in starts]
    # A piece must not become rude by a chance likeness.
    mild = _outside(words, frozenset(watch_words))
    translated, cosines = _blend(_embed(teacher, teacher_tokenizer, spelt), meanings[mild], english[mild])
    trust = ((cosines - _DOUBTFUL_COSINE) / (_SURE_COSINE - _DOUBTFUL_COSINE)).clamp(0.2, 1)[:, None]
    rows[starts] = trust * translated + (1 - trust) * english.mean(dim=0)

    # A gloss that is not one token gets the tokens that are near it in meaning, and that this encoder judges alike.
    longer = sorted({gloss for gloss in glosses.values() if gloss not in ids})
    ours, theirs = (_embed(encoder, tokenizer, [_FRAME.format(each) for each in texts]) for texts in (longer, words))
    queries = torch.cat([_embed(teacher, teacher_tokenizer, longer), 2 * ours], dim=1)
    blended = dict(zip(longer, _blend(queries, torch.cat([meanings, 2 * theirs], dim=1), english)[0], strict=True))
    for at, token in enumerate(tokens):
        if gloss := glosses.get(token):
            rows[at] = table[ids[gloss]] if gloss in ids else blended[gloss]
    # Endings start alike, and must differ to be told apart.
    noise = torch.randn(rows.shape, generator=torch.Generator().manual_seed(0)).to(rows.device) * table.std()
    return extended(tokenizer, tokens), rows + noise * rows.new_tensor([0.3 if t.startswith(CONTINUES) else 0.1 for t in tokens])[
        :, None
    ]


def _unshared(glossary: Sequence[Gloss], languages: Iterable[str]) -> list[Gloss]:
    """All languages share a token, so one's insult must not become the meaning of another's commoner word."""
    shares = {
        language: {
            NORMALIZER.normalize_str(word): share for word, share in reversed(list(islice(frequencies(language).items(), 10_000)))
        }
        for language in languages
    }
    glossed = {(gloss.language, NORMALIZER.normalize_str(gloss.word)) for gloss in glossary}

    def is_shared(word: str, own: str) -> bool:
        least = 2 * shares.get(own, {}).get(word, 0)
        return any(each.get(word, 0) > least and (language, word) not in glossed for language, each in shares.items())

    return [gloss for gloss in glossary if not is_shared(NORMALIZER.normalize_str(gloss.word), gloss.language)]


def _outside(words: Sequence[str], others: Container[str]) -> list[int]:
    return [at for at, word in enumerate(words) if word not in others]


def _embed(encoder: Encoder, tokenizer: Tokenizer, texts: Sequence[str]) -> torch.Tensor:
    rows = [encoding.ids for encoding in tokenizer.encode_batch(list(texts))]
    embeddings = torch.zeros(len(rows), encoder.transformer.config.hidden_size, device=encoder.transformer.device)
    for batch in group_by_length([len(row) for row in rows], _BUDGET):
        embeddings[batch] = encoder.eval()([rows[index] for index in batch])
    return embeddings


def _blend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The values of each query's nearest keys, and its likeness to the nearest. A key that is near everything counts for less."""
    crowding = torch.cat(
        [(part @ queries.T).topk(min(10, len(queries))).values.mean(dim=1) for part in keys.split(_ROWS_AT_ONCE)]
    )
    blends, nearest = [], []
    for part in queries.split(_ROWS_AT_ONCE):
        likeness = part @ keys.T
        best = (likeness - crowding / 2).topk(min(_NEIGHBOURS, len(keys)))
        blends.append(((best.values / _TEMPERATURE).softmax(dim=1)[..., None] * values[best.indices]).sum(dim=1))
        nearest.append(likeness.gather(1, best.indices[:, :1])[:, 0])
    return torch.cat(blends), torch.cat(nearest)
