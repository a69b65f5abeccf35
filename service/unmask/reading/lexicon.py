"""The lexicon: terms that no spelling rule can read, and the plain words that people most often disguise."""

import csv
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from unmask.errors import InputError
from unmask.reading.languages.detector import ANY_LANGUAGE, foreign_code
from unmask.records import column_name, read_records

WATCH = "watch"
SOUND = "sound"
KINDS = ("phonetic", "abbreviation", "coded", "emoji", WATCH, SOUND)
COLUMNS = ("term", "reading", "kind", "label", "ambiguous")
APPROVED, PENDING = "approved", "pending"
_APPROVALS = ("yes", "y", "x", "ok", "true", "1", "approve", APPROVED)
_TRUTH = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Term:
    text: str
    reading: str
    kind: str
    labels: frozenset[str] = frozenset()
    ambiguous: bool = False
    """Also an everyday word: it stays as typed, and is reported only if the verdict has one of `labels`."""
    language: str = ""
    """Of the posts in which it is read. Empty for English."""


@dataclass(frozen=True)
class Lexicon:
    terms: tuple[Term, ...] = ()
    watch_words: tuple[str, ...] = ()
    """Reveal makes its bolder guesses only towards these. An earlier one wins where a mask fits several."""
    foreign: tuple[Term, ...] = ()
    """The terms and watch words of other languages."""

    def __add__(self, later: "Lexicon") -> "Lexicon":
        """A later entry replaces an earlier one for the same term."""
        terms = {term.text: term for term in self.terms + later.terms}
        foreign = {(term.language, term.text, term.kind in (WATCH, SOUND)): term for term in self.foreign + later.foreign}
        return Lexicon(tuple(terms.values()), tuple(dict.fromkeys(self.watch_words + later.watch_words)), tuple(foreign.values()))

    def for_model(self, languages: Sequence[str]) -> "Lexicon":
        """The terms of a language that the model does not cover are read in any post."""
        uncovered = (replace(term, language="") for term in self.foreign if term.language not in (*languages, ANY_LANGUAGE))
        usable = [term for term in uncovered if term.kind != SOUND and (term.kind != WATCH or re.fullmatch("[a-z]+", term.text))]
        return self + Lexicon.of(usable) if usable else self

    @classmethod
    def of(cls, entries: Iterable[Term]) -> Self:
        listed = list(entries)
        return cls(
            tuple(entry for entry in listed if entry.kind != WATCH and not entry.language),
            tuple(entry.text for entry in listed if entry.kind == WATCH and not entry.language),
            tuple(entry for entry in listed if entry.language),
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.of(_entries(path))

    def write(self, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerow((*COLUMNS, "language") if self.foreign else COLUMNS)
            for term in (*self.terms, *(Term(word, "", WATCH) for word in self.watch_words), *self.foreign):
                ambiguous = "" if term.kind == WATCH else "yes" if term.ambiguous else "no"
                cells = (term.text, term.reading, term.kind, "|".join(sorted(term.labels)), ambiguous)
                writer.writerow((*cells, term.language) if self.foreign else cells)


def _entries(path: Path) -> Iterator[Term]:
    headers: list[bool] = []

    def is_header(names: Sequence[str]) -> bool:
        headers.append({"term", "reading"} <= set(names))
        return headers[-1]

    records = list(read_records(path, is_header))
    if not records and not any(headers):
        raise InputError(f"the lexicon {path} has no terms: it needs a header ({', '.join(COLUMNS)}) and rows below it")
    if not records:
        logger.warning("the lexicon %s has a header and no terms", path)
    rows = [{column_name(name): cell for name, cell in record.cells.items()} for record in records]
    # In any other table, a column of that name may hold anything.
    is_suggested = any(APPROVED in row and ("times_usual" in row or column_name(row[APPROVED]) == PENDING) for row in rows)
    unapproved = 0
    for (line, _, problem), tidy in zip(records, rows, strict=True):
        if is_suggested and not problem and column_name(tidy.get(APPROVED)) not in _APPROVALS:
            unapproved += 1
            continue
        try:
            if problem or "term" not in tidy:
                raise ValueError(problem or f"no header names the columns ({', '.join(COLUMNS)})")
            yield parse_term(tidy)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    if unapproved:
        logger.warning("the lexicon %s: %d of %d lines are not approved, and so not used", path, unapproved, len(records))


def parse_term(cells: dict[str, object]) -> Term:
    """Raises ValueError with the cause."""
    text, reading, kind, label, ambiguous = (" ".join(str(cells.get(column, "")).lower().split()) for column in COLUMNS)
    kind = kind or "coded"
    if not text:
        raise ValueError("the term is empty")
    if kind not in KINDS:
        raise ValueError(f"kind {kind!r} is not one of {', '.join(KINDS)}")
    language = foreign_code(cells.get("language"))
    # Some systems save an accent apart from its letter.
    text, reading = (unicodedata.normalize("NFC", each) if language else each for each in (text, reading))
    if kind == WATCH and not language and not (text.isascii() and text.isalpha()):
        raise ValueError(f"the watch word {text!r} must be one word of the letters a to z, or have a language")
    if kind == WATCH and " " in text:
        raise ValueError(f"the watch word {text!r} must be one word")
    if kind == SOUND and language != "zh":
        raise ValueError(f"{text!r} stands for a sound, which is read only with the language zh")
    if kind != WATCH and not reading:
        raise ValueError(f"{text!r} has no reading")
    if ambiguous not in _TRUTH:
        raise ValueError(f"ambiguous must be yes or no, not {ambiguous!r}")
    if _TRUTH[ambiguous] and not label:
        raise ValueError(f"{text!r} is ambiguous, so it needs the label under which it is reported")
    labels = frozenset(filter(None, map(str.strip, label.split("|"))))
    return Term(text, reading, kind, labels, _TRUTH[ambiguous], language)
