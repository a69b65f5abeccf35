"""Applies a recipe's augmentations to a drawn row."""

import re
from random import Random

from unmask.reading.lexicon import Lexicon
from unmask_training.augment.back_translation import back_translate
from unmask_training.augment.disguise import Disguiser
from unmask_training.augment.eda import Eda, read_synonyms
from unmask_training.data.dataset import Dataset
from unmask_training.data.rows import Row
from unmask_training.recipes.recipe import AugmentSettings

_DECORATIONS = "😂😭🤣❤😍🙏😊🥺✨🔥👍😅🙄😩💀👀🤔😎🎉💯😘🙂😁😉👏🤷🙃😔😳💕👇🙌"
# Not those inside a word, which may be a disguise.
_PUNCTUATION = re.compile(r"""['’"“”]|[.,;:!?]+(?!\S)""")
_LONGEST_FILLER_CHARACTERS = 110
_LONGEST_SURROUNDED_CHARACTERS = 130
_WINDOW_CHARACTERS = 220


class Augmenter:
    def __init__(self, settings: AugmentSettings, lexicon: Lexicon, dataset: Dataset) -> None:
        self._settings = settings
        self._disguiser = Disguiser(lexicon)
        self._labels = dataset.labels
        self._eda = Eda(read_synonyms(settings.wordnet), settings.eda_word_share) if settings.eda else None
        texts = [row.text for row in dataset.training]
        self._paraphrases = back_translate(texts, settings.pivots, settings.translation_cache) if settings.pivots else {}
        self._fillers = [
            row.text
            for row in dataset.training
            if len(row.text) <= _LONGEST_FILLER_CHARACTERS and dataset.labels.is_benign(row) and row.text[0] != ">"
        ]

    def augment(self, row: Row, random: Random) -> str:
        settings, text = self._settings, row.text
        if text in self._paraphrases and random.random() < settings.back_translation:
            text = random.choice(self._paraphrases[text])
        if self._eda and random.random() < settings.eda:
            text = self._eda.apply(text, random)
        if random.random() < settings.unpunctuated:
            text = _PUNCTUATION.sub("", text) or text
        if random.random() < settings.code_words:
            text = self._disguiser.use_code_word(text, row.labels, self._labels.is_benign(row), random)
        if random.random() < settings.disguise:
            text = self._disguiser.disguise(text, random)
        if random.random() < settings.emoji:
            text = f"{text} {''.join(random.choices(_DECORATIONS, k=random.randint(1, 2)))}"
        if not self._fillers or len(text) > _LONGEST_SURROUNDED_CHARACTERS or text.startswith(">"):
            return text
        if random.random() < settings.quoted:
            # A quote with no reply, or with one about something else, says what it says.
            return f"> {' '.join(text.split())}\n{random.choice(['', random.choice(self._fillers)])}"
        return self._surround(text, random) if random.random() < settings.surround else text

    def _surround(self, text: str, random: Random) -> str:
        """Harmless sentences around it, as in a window of a long post, where one sentence must still decide."""
        sentences = [text]
        for filler in random.choices(self._fillers, k=random.randint(1, 6)):
            if sum(map(len, sentences)) + len(filler) <= _WINDOW_CHARACTERS:
                sentences.insert(random.randint(0, len(sentences)), filler)
        # Many people run their sentences together.
        stop = random.choice([".", ""])
        joined = " ".join(sentence if sentence[-1] in ".!?" else sentence + stop for sentence in sentences)
        return _PUNCTUATION.sub("", joined) or joined if random.random() < self._settings.unpunctuated else joined
