"""Finds stretches that are written back to front: upside down, or after a right-to-left override."""

import re
from collections.abc import Iterator

from unmask.reading.reveal.characters import without_ghosts
from unmask.reading.reveal.tokens import Budget, Token
from unmask.reading.reveal.vocabulary import Vocabulary

UPSIDE_DOWN = dict(zip("abcdefghijklmnopqrstuvwxyz", "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz", strict=True))
_UPRIGHT = {inverted: letter for letter, inverted in UPSIDE_DOWN.items()}
_UPRIGHT |= dict(zip("ıəɓᵷꞁʃן∀ꓭƆꓷᗡƎℲ⅁ſꓘ˥⅂WԀꓤᴚ┴⊥∩ΛM⅄,˙¡¿", "iegglllabcddefgjkllmprrttuvwy'.!?", strict=True))
_TO_UPRIGHT = str.maketrans(_UPRIGHT)
_TELLTALE = re.compile("[ɐɔǝɟƃɥᴉɾʞɯɹʇʌʍʎ∀ƎℲ⅁ꓘ˥⅂┴⊥⅄]")
_OVERRIDDEN = re.compile("\u202e([^\u202c\u202d\u202e\n]+)")
_CHUNK = re.compile(r"\S+")
_NOT_A_LETTER = re.compile(r"[\W\d_]")
_LONGEST_WORD = 20


def inverted_stretches(text: str, vocabulary: Vocabulary, budget: Budget) -> list[Token]:
    if text.isascii():
        return []
    if "\u202e" in text:
        return list(_overridden(text, vocabulary, budget))
    return _upside_down(text, vocabulary, budget) if _TELLTALE.search(text) else []


def _commonness(words: str, vocabulary: Vocabulary) -> float:
    return sum(vocabulary.zipf(word.strip(".,!?'")) for word in words.lower().split())


def _overridden(text: str, vocabulary: Vocabulary, budget: Budget) -> Iterator[Token]:
    for match in _OVERRIDDEN.finditer(text):
        if not budget.spend(len(match[1]) // 8):
            return
        stored = without_ghosts(match[1])
        shown = stored[::-1]
        # An override inside a word may be there only to break it, as any invisible character would.
        word_so_far = _NOT_A_LETTER.split(text[max(0, match.start() - _LONGEST_WORD) : match.start()])[-1]
        if _commonness(word_so_far + shown, vocabulary) > _commonness(word_so_far + stored, vocabulary):
            yield Token(match.start(), match.end(), shown.lower(), shown, "reversed")


def _upside_down(text: str, vocabulary: Vocabulary, budget: Budget) -> list[Token]:
    """Neighbouring words that read better turned over make one stretch, since their order is reversed too."""
    stretches: list[list[int]] = []
    evident: set[int] = set()
    open_stretch = False
    for chunk in _CHUNK.finditer(text):
        upright = chunk[0].translate(_TO_UPRIGHT)[::-1]
        if not budget.spend(0):
            break
        upright_zipf = _commonness(upright, vocabulary)
        if upright_zipf < 2 or upright_zipf < _commonness(chunk[0], vocabulary):
            open_stretch = False
            continue
        if open_stretch:
            stretches[-1][1] = chunk.end()
        else:
            stretches.append([chunk.start(), chunk.end()])
        open_stretch = True
        if len(upright) >= 3 and _TELLTALE.search(chunk[0]):
            evident.add(len(stretches) - 1)
    spans = (stretches[index] for index in sorted(evident))
    readings = ((start, end, without_ghosts(text[start:end]).translate(_TO_UPRIGHT)[::-1].lower()) for start, end in spans)
    return [Token(start, end, reading, reading, "upside_down") for start, end, reading in readings]
