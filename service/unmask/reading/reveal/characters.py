"""Character-level folding. It keeps a text's length, so offsets into the folded text hold for the original."""

import re
import unicodedata
from itertools import chain

from unmask.reading.tables import Tables

GHOST = "\u200b"
"""Stands in the folded text for every character that takes no room: invisible ones and combining marks."""

EMOJI_RANGES = "\u203c\u2049\u2194-\u21aa\u231a-\u23ff\u25aa-\u27bf\u2934\u2935\u2b05-\u2b55\u3297\u3299\U0001f000-\U0001faff"
EMOJI = re.compile(f"[{EMOJI_RANGES}]")

# Only the marks that any script may borrow: the vowel signs of Thai or Hindi are part of honest words.
_MARKS = ((0x300, 0x36F), (0x483, 0x489), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF), (0x20D0, 0x20FF), (0xFE20, 0xFE2F))
_INVISIBLE = (
    *((0x00, 0x08), (0x0E, 0x1B), (0x7F, 0x84), (0x86, 0x9F), (0xAD, 0xAD), (0x61C, 0x61C), (0x115F, 0x1160)),
    *((0x17B4, 0x17B5), (0x180B, 0x180F), (0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F), (0x3164, 0x3164)),
    *((0xD800, 0xDFFF), (0xFE00, 0xFE0F), (0xFEFF, 0xFEFF), (0xFFA0, 0xFFA0), (0xFFF9, 0xFFFC), (0x1D173, 0x1D17A)),
    *((0xE0000, 0xE007F), (0xE0100, 0xE01EF)),
)
_SKIN_TONES = (0x1F3FB, 0x1F3FF)
_GHOSTS = dict.fromkeys(chain.from_iterable(range(low, high + 1) for low, high in (*_MARKS, *_INVISIBLE, _SKIN_TONES)), GHOST)
_PUNCTUATION = str.maketrans("‘’ʼ´“”„‐‑∗✱⁎\u2800", "''''\"\"\"--*** ")
_MARK = re.compile("[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in _MARKS) + "]")
_WITHOUT_GHOSTS = dict.fromkeys(_GHOSTS)

_FIRST_REGIONAL = 0x1F1E6
REGIONAL_RANGE = "\U0001f1e6-\U0001f1ff"
EMOJI_SEQUENCE = re.compile(rf"[{REGIONAL_RANGE}]{{2}}|[{EMOJI_RANGES}](?:{GHOST}+[{EMOJI_RANGES}]){{0,3}}{GHOST}*")
_REGIONAL_RUN = re.compile(f"[{REGIONAL_RANGE}]+")
_REGIONAL_LETTERS = {_FIRST_REGIONAL + index: ord("a") + index for index in range(26)}


def without_ghosts(text: str) -> str:
    return text.translate(_WITHOUT_GHOSTS)


def count_marks(text: str) -> int:
    return len(_MARK.findall(text))


def without_accents(word: str) -> str:
    return _MARK.sub("", unicodedata.normalize("NFKD", word))


class Folder:
    """Turns styled letters into plain ones, and whatever takes no room into `GHOST`."""

    def __init__(self, tables: Tables) -> None:
        self._emoji_names = tables.emoji_names
        self.first_lookalikes = str.maketrans({letter: latin[0] for letter, latin in tables.lookalikes.items()})
        self._styled = re.compile(f"[{re.escape(''.join(tables.styled))}{REGIONAL_RANGE}]")
        self._table: dict[int, str | int | None] = {**str.maketrans(tables.styled), **_PUNCTUATION, **_GHOSTS}

    def fold(self, text: str) -> str:
        if text.isascii() and text.isprintable():
            return text
        return _REGIONAL_RUN.sub(self._letters_unless_flags, text.translate(self._table))

    def is_styled(self, text: str) -> bool:
        return self._styled.search(text) is not None

    def _letters_unless_flags(self, match: re.Match[str]) -> str:
        run = match[0]
        if all(run[index : index + 2] in self._emoji_names for index in range(0, len(run), 2)):
            return run
        return run.translate(_REGIONAL_LETTERS)
