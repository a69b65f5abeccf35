"""Reads words that are all letters, yet no word: stretched, sound-alike, reversed, misspelt or run together."""

import re
from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from itertools import groupby, product
from typing import NamedTuple

from unmask.reading.reveal.vocabulary import ANY_LETTER, LONGEST_WORD, Vocabulary


class Reading(NamedTuple):
    text: str
    kind: str | None
    """None where the change is no disguise, such as dropping an accent."""
    doubtful: bool = False
    """An honest slip or a hashtag looks the same, so it is reported only if the post is flagged."""


_SOUNDS = {"ph": "f", "ck": "k", "kw": "qu", "cks": "ks", "x": "ks", "q": "k", "z": "s", "y": "i", "ee": "i", "oo": "u"}
_SOUNDS |= {"ew": "u", "wh": "h", "ie": "i", "ey": "i", "ce": "se", "ci": "si", "cy": "si"}
_SOUNDS |= {"ch": "ch", "c": "k", "qu": "qu", "tz": "s"}
_SOUND = re.compile("|".join(sorted(_SOUNDS, key=len, reverse=True)))
_SPOKEN_ENDING = re.compile(r"(?<=...)(?:(er|ur|ah|uh|or)|in(g))(?=s?$)")
_REPEATS = re.compile(r"(.)\1+")
_TRIPLE = re.compile(r"(.)\1\1")
_VOWELS = "aeiou"
_LETTER_SWAPS = {"i": "il", "l": "li", "v": "vua", "x": "x" + _VOWELS, "q": "qg"}
_MOST_STRETCHED_RUNS = 4
# The word list holds common slips too. One this rare is more likely a respelt watch word than a word.
_SLIP_ZIPF = 2.0
_SURELY_MEANT_ZIPF = 2.6
_LEAST_CORRECTED_ZIPF = 3.2


def _sound_of(word: str) -> str:
    spoken = _SPOKEN_ENDING.sub(lambda ending: "a" if ending[1] else "in", word)
    return _REPEATS.sub(r"\1", _SOUND.sub(lambda sound: _SOUNDS[sound[0]], spoken))


def _one_letter_less(word: str) -> Iterator[str]:
    return (word[:index] + word[index + 1 :] for index in range(1, len(word)))


def _neighbours_swapped(word: str) -> Iterator[str]:
    return (word[:index] + word[index + 1] + word[index] + word[index + 2 :] for index in range(len(word) - 1))


class Respeller:
    def __init__(self, vocabulary: Vocabulary, watch_words: Sequence[str], below: "Respeller | None" = None) -> None:
        self._vocabulary = vocabulary
        self._watched = vocabulary.watched
        by_sound: dict[str, str] = {}
        by_slip: dict[str, str] = {}
        for word in reversed(watch_words):
            by_sound[_sound_of(word)] = word
            if len(word) >= 4:
                by_slip |= dict.fromkeys(_neighbours_swapped(word), word)
            if len(word) >= 5:
                by_slip |= dict.fromkeys(_one_letter_less(word), word)
                by_slip[word[0] + re.sub(f"[{_VOWELS}]", "", word[1:])] = word
        # An earlier watch word wins, and those below are the earlier.
        self._by_sound: MutableMapping[str, str] = ChainMap(below._by_sound, by_sound) if below else by_sound
        self._by_slip: MutableMapping[str, str] = ChainMap(below._by_slip, by_slip) if below else by_slip

    def read(self, word: str, may_be_name: bool = False) -> Reading | None:
        vocabulary = self._vocabulary
        if len(word) < 3 or word in self._watched:
            return None
        if stretched := self._unstretch(word):
            return stretched
        if word[-1] == "z" and vocabulary.zipf(word) < 2.8 and word[:-1] + "s" in self._watched:
            return Reading(word[:-1] + "s", "phonetic")
        if may_be_name and vocabulary.knows(word):
            return None
        if vocabulary.zipf(word) >= _SLIP_ZIPF:
            return self._corrected(word, least_gain_zipf=2.1) if len(word) >= 7 else None
        if swapped := vocabulary.match_watched([_LETTER_SWAPS.get(letter, letter) for letter in word]):
            return Reading(swapped, "masked" if word.count("x") > swapped.count("x") else "homoglyph")
        if len(word) >= 4 and (alike := self._by_sound.get(_sound_of(word))):
            return Reading(alike, "phonetic")
        if vocabulary.knows(word):
            return self._corrected(word)
        if len(word) >= 4 and word[::-1] in self._watched:
            return Reading(word[::-1], "reversed")
        joined = self._split(word, may_be_name)
        if joined and not joined.doubtful:
            return joined
        if may_be_name and len(word) < 7:
            return joined
        return self._unslip(word) or joined or self._corrected(word)

    def _unstretch(self, word: str) -> Reading | None:
        vocabulary = self._vocabulary
        emphatic = _TRIPLE.search(word) is not None
        if not emphatic and (vocabulary.knows(word) or not _REPEATS.search(word)):
            return None
        runs = [(letter, len(list(run))) for letter, run in groupby(word)]
        if sum(length > 1 for _, length in runs) > _MOST_STRETCHED_RUNS:
            options = [(letter * 2,) if length == 2 else (letter,) for letter, length in runs]
            shorter = ["".join(letter for letter, _ in runs), *map("".join, product(*options))]
        else:
            shorter = list(map("".join, product(*((c, c * 2) if length > 1 else (c,) for c, length in runs))))
        best = max(shorter, key=lambda option: vocabulary.zipf(option) + 2.5 * (option in self._watched))
        if vocabulary.zipf(word) >= 3 or len(best) < 2:
            return None
        if best in self._watched:
            return Reading(best, "stretched")
        # "sooooo good" is emphasis, not disguise.
        return Reading(best, None) if emphatic and vocabulary.zipf(best) >= 3 else None

    def _unslip(self, word: str) -> Reading | None:
        vocabulary = self._vocabulary
        meant = self._by_slip.get(word)
        if not meant and len(word) >= 6:
            # The last letter stays: an unlisted plural or past tense is no disguise.
            meant = next((less for less in _one_letter_less(word[:-1]) if less + word[-1] in self._watched), None)
            meant = meant and meant + word[-1]
        if not meant and len(word) >= 6:
            vowels_changed = (
                [*word[:index], _VOWELS, *word[index + 1 :]] for index in range(1, len(word) - 1) if word[index] in _VOWELS
            )
            meant = next(filter(None, map(vocabulary.match_watched, vowels_changed)), None)
        if not meant:
            return None
        # "shfit" is a slip for "shift" before it is one for anything ruder.
        rivals = (rival for rival in _neighbours_swapped(word) if rival != meant and rival not in self._watched)
        return None if any(vocabulary.zipf(rival) >= 3.5 for rival in rivals) else Reading(meant, "misspelt")

    def _corrected(self, word: str, least_gain_zipf: float = 1.5) -> Reading | None:
        """The commonest word one slip away. The encoder makes little of a misspelt word, whether or not it is a rude one."""
        vocabulary = self._vocabulary
        if not 4 <= len(word) <= LONGEST_WORD or vocabulary.zipf(word) >= _SURELY_MEANT_ZIPF:
            return None
        letters = list(word)
        longer = ([*letters[:index], ANY_LETTER, *letters[index:]] for index in range(1, len(word)))
        changed = ([*letters[:i], _VOWELS if word[i] in _VOWELS else ANY_LETTER, *letters[i + 1 :]] for i in range(1, len(word)))
        shorter = (less + word[-1] for less in _one_letter_less(word[:-1]))
        options = [*filter(None, map(vocabulary.match, longer)), *_neighbours_swapped(word), *shorter]
        # Short words are one letter from too many others.
        options += filter(None, map(vocabulary.match, changed)) if len(word) >= 6 else ()
        meant = max(options, key=lambda option: vocabulary.zipf(option) + (option in self._watched))
        if len(meant) < 5 or vocabulary.zipf(meant) < max(_LEAST_CORRECTED_ZIPF, vocabulary.zipf(word) + least_gain_zipf):
            return None
        return Reading(meant, "misspelt", doubtful=True)

    def _split(self, word: str, may_be_name: bool) -> Reading | None:
        pieces = self._vocabulary.split(word) if len(word) >= 5 else []
        if len(pieces) < (3 if may_be_name else 2):
            return None
        plain = [piece for piece in pieces if piece not in self._watched]
        rarest_zipf = min(map(self._vocabulary.weight, plain), default=9.0)
        letters_a_piece = len(word) / len(pieces)
        if letters_a_piece < 2.5 or rarest_zipf < (4.5 if len(pieces) == 2 else 4.0) or pieces[-1] in ("a", "i", "is", "able"):
            return None
        if len(plain) < len(pieces):
            return Reading(" ".join(pieces), "joined")
        return Reading(" ".join(pieces), "joined", doubtful=True) if rarest_zipf >= 4.5 or len(pieces) >= 3 else None
