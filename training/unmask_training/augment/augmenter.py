"""Applies a recipe's augmentations to a drawn row."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random

from unmask.reading.languages.scripts import UNSPACED_CHARACTER
from unmask.reading.lexicon import Lexicon
from unmask.reading.tables import Tables
from unmask_training.augment.back_translation import back_translate
from unmask_training.augment.disguise import Disguiser
from unmask_training.augment.eda import Eda, read_synonyms
from unmask_training.augment.foreign_disguise import ForeignDisguiser
from unmask_training.augment.names import Names
from unmask_training.data.dataset import Dataset
from unmask_training.data.rows import Columns, Row, read_rows
from unmask_training.recipes.recipe import AugmentSettings

_DECORATIONS = "😂😭🤣❤😍🙏😊🥺✨🔥👍😅🙄😩💀👀🤔😎🎉💯😘🙂😁😉👏🤷🙃😔😳💕👇🙌"
# Not those inside a word, which may be a disguise.
_PUNCTUATION = re.compile(r"""['’"“”]|[.,;:!?]+(?!\S)""")
_LONGEST_FILLER_CHARACTERS = 110
_LONGEST_SURROUNDED_CHARACTERS = 130
_WINDOW_CHARACTERS = 220
_ENDINGS = (".", "!", "!!!", "...", " lol", " :)")
_PLAIN_WORD = re.compile(r"\b[a-z]{4,9}\b")
_UNANSWERED_SHARE = 0.2
_AMONG_ENGLISH_SHARE = 0.2
_LINK = "https://example.com"
_OBJECTS = "objects"


class Augmenter:
    def __init__(self, settings: AugmentSettings, lexicon: Lexicon, tables: Tables, dataset: Dataset) -> None:
        self._settings = settings
        self._disguiser = Disguiser(lexicon)
        self._foreign_disguiser = ForeignDisguiser(lexicon, tables.han_by_sound)
        self._labels = dataset.labels
        self._eda = Eda(read_synonyms(settings.wordnet), settings.eda_word_share) if settings.eda else None
        texts = [row.text for row in dataset.training]
        self._paraphrases = back_translate(texts, settings.pivots, settings.translation_cache) if settings.pivots else {}
        self._fillers_by_language: dict[str, list[str]] = {}
        for row in dataset.training:
            is_filler = _length(row.text) <= _LONGEST_FILLER_CHARACTERS and row.text[0] != ">" and not row.categories
            if is_filler and dataset.labels.is_benign(row):
                self._fillers_by_language.setdefault(row.language, []).append(row.text)
        self._fillers = self._fillers_by_language.get("", [])
        words = {word for text in self._fillers[:: 1 + len(self._fillers) // 5000] for word in _PLAIN_WORD.findall(text)}
        names = [row.text for row in _listed(settings.names, Columns("name", need_labels=False))]
        self._names = Names(names, sorted(words.difference(lexicon.watch_words)) or ["home"])
        self._replies = _listed(settings.replies, Columns(label="stance"))

    def augment(self, row: Row, random: Random) -> Row:
        settings, text = self._settings, self._reworded(row, random)
        fillers = self._fillers_by_language.get(row.language)
        if fillers and _length(text) <= _LONGEST_SURROUNDED_CHARACTERS and not text.startswith(">"):
            if not row.language and random.random() < settings.quoted:
                return self._quoted(replace(row, text=text), random)
            if random.random() < settings.surround:
                text = self._surround(text, self._fillers if row.language and self._mixes(random) else fillers, random)
        return replace(row, text=text)

    def disguised(self, row: Row, random: Random) -> str:
        return (self._foreign_disguiser if row.language else self._disguiser).disguise(row.text, random)

    def surrounded(self, row: Row, random: Random) -> str:
        return self._surround(row.text, self._fillers, random) if self._fillers else row.text

    def _mixes(self, random: Random) -> bool:
        return bool(self._fillers) and random.random() < _AMONG_ENGLISH_SHARE

    def _reworded(self, row: Row, random: Random) -> str:
        settings, text = self._settings, row.text
        if text in self._paraphrases and random.random() < settings.back_translation:
            text = random.choice(self._paraphrases[text])
        if self._eda and random.random() < settings.eda:
            text = self._eda.apply(text, random)
        # The names are also everyday words in other languages.
        if not row.language and random.random() < settings.renamed:
            text = self._names.renamed(text, random)
        if random.random() < settings.unpunctuated:
            text = _PUNCTUATION.sub("", text) or text
        if random.random() < settings.restyled:
            text = random.choice([text, text.lower(), text.upper()]).rstrip(".!") + random.choice(_ENDINGS)
        if random.random() < settings.code_words:
            text = self._disguiser.use_code_word(text, row.labels, self._labels.is_benign(row), random)
        if random.random() < settings.disguise:
            text = self.disguised(replace(row, text=text), random)
        if random.random() < settings.addressed and not text.startswith(">"):
            text = self._names.addressed(text, random)
        if random.random() < settings.emoji:
            text = f"{text} {''.join(random.choices(_DECORATIONS, k=random.randint(1, 2)))}"
        return f"{text} {_LINK}" if random.random() < settings.linked else text

    def _quoted(self, row: Row, random: Random) -> Row:
        """A quote says what it says, unless its reply objects."""
        quote = f"> {' '.join(row.text.split())}\n"
        if not self._replies or random.random() < _UNANSWERED_SHARE:
            return replace(row, text=quote + random.choice(["", random.choice(self._fillers)]))
        reply = random.choice(self._replies)
        if reply.labels == (_OBJECTS,):
            row = replace(row, labels=self._labels.benign[:1], categories=(), disputed=())
        return replace(row, text=quote + reply.text)

    def _surround(self, text: str, fillers: list[str], random: Random) -> str:
        """Harmless sentences around it, as in a window of a long post, where one sentence must still decide."""
        sentences = [text]
        for filler in random.choices(fillers, k=random.randint(1, 6)):
            if sum(map(_length, sentences)) + _length(filler) <= _WINDOW_CHARACTERS:
                sentences.insert(random.randint(0, len(sentences)), filler)
        # Many people run their sentences together.
        stop = random.choice([".", ""])
        joined = " ".join(sentence if sentence[-1] in ".!?。।" else sentence + stop for sentence in sentences)
        return _PUNCTUATION.sub("", joined) or joined if random.random() < self._settings.unpunctuated else joined


def _length(text: str) -> int:
    """In Latin letters, or as many as it is worth."""
    return len(text) if text.isascii() else len(text) + 2 * len(UNSPACED_CHARACTER.findall(text))


def _listed(path: Path | None, columns: Columns) -> list[Row]:
    return read_rows([path] if path else [], columns).rows
