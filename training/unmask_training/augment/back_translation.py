"""Paraphrases by translating into another language and back. Each translation is cached on disk as it is made."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import torch
import transformers
from tqdm import tqdm

from unmask.errors import InputError
from unmask_training.recipes.recipe import Pivot

Translator = Callable[[str, Sequence[str]], Iterator[list[str]]]
"""Given a model's name and texts, yields their translations in order, a batch at a time."""

_BATCH_ROWS = 48
_LONGEST_TOKENS = 128


def translate_with_model(name: str, texts: Sequence[str]) -> Iterator[list[str]]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).to(device)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the translation model {name!r}: {error}") from error
    for first in tqdm(range(0, len(texts), _BATCH_ROWS), desc=f"translating with {name}", unit="batch", mininterval=10):
        batch = list(texts[first : first + _BATCH_ROWS])
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=_LONGEST_TOKENS, return_tensors="pt").to(device)
        ids = model.generate(**inputs, num_beams=1, do_sample=False, max_new_tokens=inputs.input_ids.shape[1] * 3 // 2)
        yield tokenizer.batch_decode(ids, skip_special_tokens=True)


def back_translate(
    texts: Sequence[str], pivots: Sequence[Pivot], cache: Path, translate: Translator = translate_with_model
) -> dict[str, list[str]]:
    """Each text's paraphrases, one for each pivot that gave a usable one."""
    cache = cache.expanduser()
    cache.parent.mkdir(parents=True, exist_ok=True)
    # It holds paraphrases of the training posts.
    cache.touch(mode=0o600)
    paraphrases: dict[str, list[str]] = {}
    with closing(sqlite3.connect(cache, timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS translations (key BLOB PRIMARY KEY, text TEXT)")
        for pivot in pivots:
            foreign = _cached(database, pivot.model, [pivot.prompt + text for text in texts], translate)
            back = _cached(database, pivot.back_model, [pivot.back_prompt + text for text in foreign], translate)
            for text, paraphrase in zip(texts, back, strict=True):
                # Much shorter or longer, and it has dropped a clause or run into a loop.
                if paraphrase != text and 0.5 <= len(paraphrase) / len(text) <= 2:
                    paraphrases.setdefault(text, []).append(paraphrase)
    return paraphrases


def _cached(database: sqlite3.Connection, model: str, texts: Sequence[str], translate: Translator) -> list[str]:
    def key(text: str) -> bytes:
        return hashlib.sha256(f"{model}\0{text}".encode()).digest()

    def stored(text: str) -> tuple[str] | None:
        row: tuple[str] | None = database.execute("SELECT text FROM translations WHERE key = ?", [key(text)]).fetchone()
        return row

    missing = sorted((text for text in dict.fromkeys(texts) if not stored(text)), key=len)
    keys = map(key, missing)
    for translations in translate(model, missing) if missing else ():
        with database:
            database.executemany("REPLACE INTO translations VALUES (?, ?)", [(next(keys), text) for text in translations])
    return [(stored(text) or ("",))[0] for text in texts]
