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
_SPOKEN_ENDING = re.compile(r"(?<=...)(?:(?P<a>er|ur|ah|uh|or)|(?P<n>ing|in)|(?P<d>ed))(?=s?$)")
_ENDING = re.compile(r"(.{3,}?)(?:s|es|ed|ing|ings|er|ers|ie|ies|ly|ish|less)")
_REPEATS = re.compile(r"(.)\1+")
_TRIPLE = re.compile(r"(.)\1\1")
_VOWELS = "aeiou"
_LETTER_SWAPS = {"i": "il", "l": "li", "v": "vua", "x": "x" + _VOWELS, "q": "qg"}
_MOST_STRETCHED_RUNS = 4
# The word list holds common slips too. One this rare is more likely a respelt watch word than a word.
_SLIP_ZIPF = 2.0
_SURELY_MEANT_ZIPF = 2.6
_LEAST_CORRECTED_ZIPF = 3.2
_LEAST_STEM_ZIPF = 1.9
# A lexicon lists first the words that people most often disguise. Only these are guessed from any slip at all.
_FOREMOST_WORDS = 170


def _sound_of(word: str) -> str:
    spoken = _SPOKEN_ENDING.sub(lambda ending: ending.lastgroup or "", word)
    return _REPEATS.sub(r"\1", _SOUND.sub(lambda sound: _SOUNDS[sound[0]], spoken))


def _one_letter_less(word: str) -> Iterator[str]:
    return (word[:index] + word[index + 1 :] for index in range(1, len(word)))


def _with_any_letter_less(word: str) -> list[str]:
    return [word, word[1:], *_one_letter_less(word)]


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
        self._foremost: frozenset[str] = below._foremost if below else frozenset(watch_words[:_FOREMOST_WORDS])
        # Two words that are one slip apart become the same if each may lose a letter.
        shortened = (less for word in self._foremost for less in _with_any_letter_less(word))
        self._foremost_shortened: frozenset[str] = below._foremost_shortened if below else frozenset(shortened)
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
            return self._corrected(word, least_gain_zipf=2.1) if len(word) >= 7 and not self._is_derived(word) else None
        if swapped := vocabulary.match_watched([_LETTER_SWAPS.get(letter, letter) for letter in word]):
            return Reading(swapped, "masked" if word.count("x") > swapped.count("x") else "homoglyph")
        if len(word) >= 4 and (alike := self._by_sound.get(_sound_of(word))):
            return Reading(alike, "phonetic")
        if self._is_derived(word):
            return None
        if vocabulary.knows(word):
            found = (self._near_foremost(word) if len(word) >= 6 else None) or self._corrected(word)
            # A short listed word, such as "titter", is likelier rare than a slip.
            return found if found and (len(word) >= 7 or found.text in self._watched) else None
        if len(word) >= 4 and word[::-1] in self._watched:
            return Reading(word[::-1], "reversed")
        joined = self._split(word, may_be_name)
        if may_be_name and len(word) < 7:
            return joined
        # "fagit" is a slip before it is two words, and "youidiot" is far from any one word.
        near = self._near_foremost(word)
        if joined and not joined.doubtful:
            return near if near and len(near.text) >= len(word) else joined
        return self._unslip(word) or near or joined or self._corrected(word)

    def _is_derived(self, word: str) -> bool:
        """Made by rule from an innocent word, as "grifted" is, and so a word even if no list has it."""
        if not (found := _ENDING.fullmatch(word)):
            return False
        stems = {found[1], f"{found[1]}e", f"{found[1]}y", *([found[1][:-1]] if found[1][-1] == found[1][-2] else [])}
        return self._watched.isdisjoint(stems) and any(
            self._vocabulary.zipf(stem) >= _LEAST_STEM_ZIPF for stem in stems if len(stem) >= 4
        )

    def _near_foremost(self, word: str) -> Reading | None:
        """One slip from a foremost word, once any stretching is undone, and from no commoner word."""
        zipf = self._vocabulary.zipf
        for form in dict.fromkeys((word, _REPEATS.sub(r"\1", word), _REPEATS.sub(r"\1\1", word))):
            if not 4 <= len(form) <= LONGEST_WORD or self._foremost_shortened.isdisjoint(_with_any_letter_less(form)):
                continue
            options = [form, form[1:], *self._one_slip_away(form, any_letter=True), *_one_letter_less(form)]
            meant = max((each for each in options if each in self._foremost and len(each) >= 4), key=zipf, default=None)
            if meant and all(zipf(each) < zipf(meant) + 0.5 for each in options if len(each) >= 4 and each not in self._watched):
                return Reading(meant, "misspelt", doubtful=True)
        return None

    def _one_slip_away(self, word: str, any_letter: bool) -> list[str]:
        """For each place, the likeliest word with a letter more, less, swapped or changed there."""
        letters, match = list(word), self._vocabulary.match
        longer = ([*letters[:index], ANY_LETTER, *letters[index:]] for index in range(1, len(word) + any_letter))
        slots = ((index, _VOWELS if word[index] in _VOWELS and not any_letter else ANY_LETTER) for index in range(1, len(word)))
        # Short words are one letter from too many others.
        changed = ([*letters[:index], slot, *letters[index + 1 :]] for index, slot in slots if any_letter or len(word) >= 6)
        shorter = (less + word[-1] for less in _one_letter_less(word[:-1]))
        return [*filter(None, map(match, longer)), *_neighbours_swapped(word), *shorter, *filter(None, map(match, changed))]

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
        if not meant and len(word) >= 5:
            undoubled = (word[: pair.start()] + word[pair.start() + 1 :] for pair in _REPEATS.finditer(word))
            meant = next((each for each in undoubled if each in self._watched), None)
        if not meant and len(word) >= 6:
            # The last letter stays: an unlisted plural or past tense is no disguise.
            meant = next((less for less in _one_letter_less(word[:-1]) if less + word[-1] in self._watched), None)
            meant = meant and meant + word[-1]
        if not meant and len(word) >= 5:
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
        options = self._one_slip_away(word, any_letter=False)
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
