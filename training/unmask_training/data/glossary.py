"""Words of other languages, each with an English one of the same meaning and force."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from unmask.errors import InputError
from unmask.reading.languages.detector import language_code
from unmask.reading.lexicon import WATCH, Lexicon, Term
from unmask.records import column_name
from unmask_training.data.rows import data_files, records_of


class Gloss(NamedTuple):
    language: str
    word: str
    english: str
    is_watched: bool


def read_glossary(folder: Path | None) -> list[Gloss]:
    """It has a file for each language, named by its code."""
    return [gloss for path in data_files([folder] if folder else []) for gloss in _glosses(path)]


def watch_words(glossary: list[Gloss]) -> Lexicon:
    return Lexicon.of(Term(each.word, "", WATCH, language=each.language) for each in glossary if each.is_watched)


def _glosses(path: Path) -> Iterator[Gloss]:
    language = language_code(path.name.split(".")[0])
    if not (records := list(records_of(path, lambda names: "word" in names))):
        raise InputError(f"the glossary {path} has no words")
    for line, typed, problem in records:
        cells = {column_name(name): unicodedata.normalize("NFC", str(cell)).strip().lower() for name, cell in typed.items()}
        word, english = cells.get("word", ""), cells.get("english")
        if problem or len(word.split()) != 1 or not english:
            raise InputError(f"{path}, line {line}: {problem or 'it needs one word, and its English'}")
        yield Gloss(language, word, english, cells.get("watch") in ("yes", "true", "1"))
