"""Disguises words in any alphabet, in the ways that reveal cannot undo outside English."""

import re
from collections.abc import Mapping
from random import Random

from unmask.reading.languages.scripts import HAN, WORD, bare
from unmask.reading.lexicon import WATCH, Lexicon

_HAN = re.compile(f"[{HAN}]")
_SWAPPED_CHARACTER_SHARE = 0.15
# People reach for the first few characters that their keyboard offers.
_COMMONEST_ALIKE = 8
_LEET = str.maketrans("aeios", "43105")


class ForeignDisguiser:
    def __init__(self, lexicon: Lexicon, han_by_sound: Mapping[str, str]) -> None:
        self._watched = frozenset(bare(entry.text) for entry in lexicon.foreign if entry.kind == WATCH)
        self._alike = {each: han[:_COMMONEST_ALIKE] for han in han_by_sound.values() for each in han}

    def disguise(self, text: str, random: Random) -> str:
        if 2 * len(_HAN.findall(text)) > len(text):
            return "".join(self._sound_alike(each, random) for each in text)
        words = [word for word in WORD.finditer(text) if len(word[0]) >= 4]
        if not words:
            return text
        (found,) = random.choices(words, [12 if bare(word[0]) in self._watched else 1 for word in words])
        word, at = found[0], random.randrange(1, len(found[0]) - 1)
        slips = [
            word[:at] + word[at + 1 :],
            word[:at] + word[at + 1] + word[at] + word[at + 2 :],
            word[:at] + word[at] + word[at:],
            word[:at] + " " + word[at:],
            word[:at] + word[at].translate(_LEET) + word[at + 1 :],
        ]
        rest = text[found.end() :]
        return text[: found.start()] + random.choice([*(slip + rest for slip in slips), word + rest.removeprefix(" ")])

    def _sound_alike(self, character: str, random: Random) -> str:
        swapped = character in self._alike and random.random() < _SWAPPED_CHARACTER_SHARE
        return random.choice(self._alike[character]) if swapped else character
