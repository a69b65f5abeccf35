"""The lexicon: terms that no spelling rule can read, and the plain words that people most often disguise."""

import csv
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from unmask.errors import InputError
from unmask.records import column_name, read_records

WATCH = "watch"
KINDS = ("phonetic", "abbreviation", "coded", "emoji", WATCH)
COLUMNS = ("term", "reading", "kind", "label", "ambiguous")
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


@dataclass(frozen=True)
class Lexicon:
    terms: tuple[Term, ...] = ()
    watch_words: tuple[str, ...] = ()
    """Reveal makes its bolder guesses only towards these. An earlier one wins where a mask fits several."""

    def __add__(self, later: "Lexicon") -> "Lexicon":
        """A later entry replaces an earlier one for the same term."""
        terms = {term.text: term for term in self.terms + later.terms}
        return Lexicon(tuple(terms.values()), tuple(dict.fromkeys(self.watch_words + later.watch_words)))

    @classmethod
    def of(cls, entries: Iterable[Term]) -> Self:
        listed = list(entries)
        return cls(
            tuple(entry for entry in listed if entry.kind != WATCH),
            tuple(entry.text for entry in listed if entry.kind == WATCH),
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.of(_entries(path))

    def write(self, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerow(COLUMNS)
            for term in self.terms:
                labels = "|".join(sorted(term.labels))
                writer.writerow((term.text, term.reading, term.kind, labels, "yes" if term.ambiguous else "no"))
            writer.writerows((word, "", WATCH) for word in self.watch_words)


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
    for line, cells, problem in records:
        tidy = {column_name(name): cell for name, cell in cells.items()}
        try:
            if problem or "term" not in tidy:
                raise ValueError(problem or f"no header names the columns ({', '.join(COLUMNS)})")
            yield parse_term(tidy)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error


def parse_term(cells: dict[str, object]) -> Term:
    """Raises ValueError with the cause."""
    text, reading, kind, label, ambiguous = (" ".join(str(cells.get(column, "")).lower().split()) for column in COLUMNS)
    kind = kind or "coded"
    if not text:
        raise ValueError("the term is empty")
    if kind not in KINDS:
        raise ValueError(f"kind {kind!r} is not one of {', '.join(KINDS)}")
    if kind == WATCH and not (text.isascii() and text.isalpha()):
        raise ValueError(f"the watch word {text!r} must be one word of the letters a to z")
    if kind != WATCH and not reading:
        raise ValueError(f"{text!r} has no reading")
    if ambiguous not in _TRUTH:
        raise ValueError(f"ambiguous must be yes or no, not {ambiguous!r}")
    if _TRUTH[ambiguous] and not label:
        raise ValueError(f"{text!r} is ambiguous, so it needs the label under which it is reported")
    return Term(text, reading, kind, frozenset(filter(None, map(str.strip, label.split("|")))), _TRUTH[ambiguous])
