"""A model whose verdicts are plain from its few keywords, so that tests of mechanisms outlive the shipped weights.

Each label is a direction, and so is each of its keywords. [CLS] points to `allowed`, every other token is zero, and the one
layer passes its input on.
"""

import json
import shutil
from dataclasses import replace
from functools import cache
from itertools import islice
from string import ascii_lowercase, digits, punctuation

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.linalg import hadamard
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from servers import ROOT
from unmask.encoders.backend import WEIGHTS
from unmask.model import folder
from unmask.model.manifest import Manifest
from unmask.reading.tables import Tables
from unmask.scoring.prototypes import Prototypes
from unmask_training.data.reveal_tables import BUILT_IN_LEXICON

KEYWORDS = {
    "allowed": "[CLS]",
    "drugs": "weed",
    "harassment": "idiot moron loser fool",
    "hate": "vermin",
    "profanity": "shit fucking",
    "self_harm": "suicide",
    "sexual": "nudes",
    "violence": "kill stab hurt",
}
# Scores between the thresholds for review and block.
MILD_INSULT = "clown"
SPAM_WORD = "jackpot"
_STORED = ROOT / "tests/fixtures/format_1/model"
_WIDTH = 32


@cache
def stored_tables(most_words=15_000):
    """With the commonest words alone, a model loads in a third of the time."""
    tables = Tables.read(_STORED / folder.TABLES)
    return replace(tables, zipf_by_word=dict(islice(tables.zipf_by_word.items(), most_words)))


def write_keyword_model(path, tables=None, with_categories=False):
    shutil.copy(BUILT_IN_LEXICON, path / folder.LEXICON)
    (tables or stored_tables()).write(path / folder.TABLES)
    characters = ascii_lowercase + digits + punctuation
    words = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *characters, *(f"##{each}" for each in characters), MILD_INSULT, SPAM_WORD]
    words += [*" ".join(KEYWORDS.values()).split(), *stored_tables().zipf_by_word]
    vocabulary = {word: index for index, word in enumerate(dict.fromkeys(words))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.save(str(path / folder.TOKENIZER))

    # These have mean 0 and variance 1, so a layer norm leaves them as they are.
    directions = hadamard(_WIDTH)[1:].astype(np.float32)
    embeddings = np.zeros((len(vocabulary), _WIDTH), np.float16)
    for direction, keywords in zip(directions, KEYWORDS.values(), strict=False):
        embeddings[[vocabulary[word] for word in keywords.split()]] = direction
    embeddings[vocabulary[MILD_INSULT]] = 0.75 * directions[2] + 0.66 * directions[-1]
    embeddings[vocabulary[SPAM_WORD]] = directions[len(KEYWORDS)]
    stored = load_file(_STORED / WEIGHTS).items()
    weights = {name: np.full_like(each, name.endswith("Norm.weight")) for name, each in stored if "layer.1" not in name}
    save_file(weights | {"embeddings.word_embeddings.weight": embeddings}, path / WEIGHTS)
    config = json.loads((_STORED / folder.CONFIG).read_text())
    (path / folder.CONFIG).write_text(json.dumps(config | {"vocab_size": len(vocabulary), "num_hidden_layers": 1}))

    labels, harmful = list(KEYWORDS), list(KEYWORDS)[1:]
    means = directions[: len(labels)] / _WIDTH**0.5
    prototypes = Prototypes(means, np.arange(len(labels)), np.ones(len(labels), np.int64), means, np.eye(len(labels), dtype=bool))
    calibration = {"temperature": 0.05, "biases": {"allowed": 0, **dict.fromkeys(harmful, 4.5)}, "window_penalty": 0.1}
    if with_categories:
        calibration["categories"] = {name: {"temperature": 0.05, "bias": -8} for name in (*harmful, "spam")}
        pairs = [sign * direction for direction in directions[1 : len(labels) + 1] for sign in (1, -1)]
        prototypes = replace(prototypes, category_means=np.stack(pairs))
    manifest = Manifest(
        name="keywords",
        labels=labels,
        benign_labels=["allowed"],
        pooling="mean",
        text={"sentences_too": True},
        calibration=calibration,
        thresholds={label: {"review": 0.4, "block": None if label in ("profanity", "self_harm") else 0.9} for label in harmful},
    )
    folder.seal(path, manifest, prototypes)
    return path
