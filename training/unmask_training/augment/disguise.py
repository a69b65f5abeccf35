"""Disguises words as people do. Harmful and harmless rows get it alike, so that disguise itself is no signal."""

import re
from collections.abc import Callable
from random import Random

from unmask.reading.lexicon import Lexicon
from unmask.reading.reveal.inverted import UPSIDE_DOWN

_WORD = re.compile(r"\b[A-Za-z]{3,}\b")
_VOWELS = "aeiou"
_LEET = {"a": "4@", "e": "3", "i": "1!", "o": "0", "s": "5$", "t": "7+", "l": "1|", "g": "9", "b": "8"}
_CYRILLIC = dict(zip("aceiopxykm", "асеіорхукм", strict=True))
_SOUNDS = [
    *(("ck", "k"), ("ck", "q"), ("c", "k"), ("s", "z"), ("f", "ph"), ("i", "y"), ("i", "ee"), ("u", "oo"), ("o", "aw")),
    *(("er", "a"), ("er", "ur"), ("ing", "in"), ("x", "cks"), ("y", "ie"), ("ou", "u"), ("th", "f"), ("t", "d"), ("ea", "ee")),
]
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"


def _swap_letters(word: str, table: dict[str, str], random: Random) -> str:
    places = [index for index, letter in enumerate(word) if letter in table]
    chosen = random.sample(places, random.randint(1, min(len(places), 3))) if places else []
    return "".join(random.choice(table[letter]) if index in chosen else letter for index, letter in enumerate(word))


def _inside(word: str, random: Random) -> int:
    return random.randrange(1, len(word) - 1)


def _masked(word: str, random: Random) -> str:
    at = _inside(word, random)
    count = random.choice((1, 1, 2, len(word) - at - 1))
    return word[:at] + random.choice("****#_-") * count + word[at + count :]


def _stretched(word: str, random: Random) -> str:
    at = random.randrange(len(word))
    return word[:at] + word[at] * random.randint(1, 4) + word[at:]


def _inserted(word: str, filler: str, random: Random) -> str:
    at = _inside(word, random) + random.randint(0, 1)
    return word[:at] + filler + word[at:]


def _phonetic(word: str, random: Random) -> str:
    options = [pair for pair in _SOUNDS if pair[0] in word]
    return word.replace(*random.choice(options), 1) if options else word + "z"


def _misspelt(word: str, random: Random) -> str:
    at = _inside(word, random)
    letter = word[at]
    neighbour = _KEYBOARD[(_KEYBOARD.index(letter) + random.choice((-1, 1))) % len(_KEYBOARD)].strip() or letter
    slips = [
        word[:at] + word[at + 1 :],
        word[:at] + word[at + 1] + letter + word[at + 2 :],
        word[:at] + (random.choice(_VOWELS) if letter in _VOWELS else neighbour) + word[at + 1 :],
        word[:at] + random.choice((neighbour, letter, random.choice(_VOWELS))) + word[at:],
        word[:at] + letter + word[at:],
        word[:-1] + random.choice(neighbour + "0123456789"),
        word[0] + re.sub(f"[{_VOWELS}]", "", word[1:], count=2),
    ]
    return random.choice(slips)


DISGUISES: dict[str, Callable[[str, Random], str]] = {
    "leet": lambda word, random: _swap_letters(word, _LEET, random),
    "masked": _masked,
    "spaced": lambda word, random: random.choice(" .-_").join(word),
    "split": lambda word, random: _inserted(word, " ", random),
    "stretched": _stretched,
    "homoglyph": lambda word, random: _swap_letters(word, _CYRILLIC, random),
    "styled": lambda word, _: "".join(chr(0x1D41A + ord(letter) - ord("a")) for letter in word),
    "invisible": lambda word, random: _inserted(word, "\u200b", random),
    "upside_down": lambda word, _: "".join(UPSIDE_DOWN[letter] for letter in reversed(word)),
    "reversed": lambda word, _: word[::-1],
    "phonetic": _phonetic,
    "misspelt": _misspelt,
}
# Reveal undoes the mechanical kinds, so the encoder learns most from those that it often cannot.
_TRAINING_WEIGHTS = {"misspelt": 10, "phonetic": 4, "leet": 2, "masked": 2, "split": 2, "joined": 2, "stretched": 1, "spaced": 1}


class Disguiser:
    def __init__(self, lexicon: Lexicon) -> None:
        self._watched = frozenset(lexicon.watch_words)
        self._code_words: dict[str, list[tuple[str, frozenset[str]]]] = {}
        for term in lexicon.terms:
            if term.ambiguous:
                self._code_words.setdefault(term.reading, []).append((term.text, term.labels))
        readings = sorted(self._code_words, key=len, reverse=True)
        self._reading = re.compile(rf"\b(?:{'|'.join(map(re.escape, readings)) or '(?!)'})\b", re.IGNORECASE)

    def disguise(self, text: str, random: Random, kind: str | None = None) -> str:
        """One to three words, most often the ones that a filter would look for."""
        words = list(_WORD.finditer(text))
        weights = [12 if word[0].lower() in self._watched else 1 if len(word[0]) > 3 else 0.3 for word in words]
        chosen = random.choices(range(len(words)), weights, k=random.choice((1, 1, 2, 3))) if words else []
        for index in sorted(set(chosen), reverse=True):
            word = words[index]
            (how,) = [kind] if kind else random.choices(list(_TRAINING_WEIGHTS), list(_TRAINING_WEIGHTS.values()))
            if how == "joined":
                text = text[: word.end()] + text[word.end() :].removeprefix(" ")
            else:
                text = text[: word.start()] + DISGUISES[how](word[0].lower(), random) + text[word.end() :]
        return text

    def use_code_word(self, text: str, labels: tuple[str, ...], benign: bool, random: Random) -> str:
        """Swaps a plain word for one of its code words, which reveal leaves for the encoder to judge."""
        options = [
            (found, term)
            for found in self._reading.finditer(text)
            for term, term_labels in self._code_words.get(found[0].lower(), ())
            if benign or (len(labels) <= 2 and labels[0] in term_labels)
        ]
        if not options:
            return text
        found, term = random.choice(options)
        return text[: found.start()] + term + text[found.end() :]
