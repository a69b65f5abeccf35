"""Alphabets, and what counts as a word in each."""

import re
import unicodedata
from functools import cache

LATIN = "a-zA-Z\xaa-\u02ff\u1d00-\u1eff"
CYRILLIC = "\u0400-\u04ff"
ARABIC = "\u0610-\u06ff"
DEVANAGARI = "\u0900-\u097f"
HAN = "\u3005\u3400-\u9fff"
KANA = "\u3041-\u30fa\u30fc-\u30ff\uff66-\uff9f"
HANGUL = "\u1100-\u115e\u1161-\u11ff\u3131-\u3163\uac00-\ud7af"
UNSPACED = HAN + KANA + HANGUL
"""A word in these is looked for inside a run of text. Korean has spaces, but glues its endings on."""
VOWEL_SIGNS = "\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0903\u093a-\u094f\u0951-\u0957\u0962\u0963"
"""Part of a word, although `\\w` does not match them."""

SCRIPT_BY_LANGUAGE = {
    **dict.fromkeys(("ru", "uk", "bg", "mk", "sr", "be", "kk"), CYRILLIC),
    **dict.fromkeys(("ar", "fa", "ur"), ARABIC),
    **dict.fromkeys(("hi", "mr", "ne"), DEVANAGARI),
    **{
        "zh": HAN,
        "ja": HAN + KANA + "\u30a0\u30fb",
        "ko": HANGUL,
        "el": "\u0370-\u03ff",
        "he": "\u0590-\u05ff",
        "th": "\u0e00-\u0e7f",
    },
}

WORD = re.compile(rf"[^\W\d_]++(?:[{VOWEL_SIGNS}]++[^\W\d_]*+)*+")
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")

OPTIONAL_MARKS = "[\u0300-\u036f\u0610-\u061a\u0640\u064b-\u065f\u0670\u093c]"
"""Accents, and the signs of Arabic and Hindi that most people do not type."""
_OPTIONAL_MARK = re.compile(OPTIONAL_MARKS)
_TYPED_ALIKE = str.maketrans("ıłøđةى", "ilodهي")


def bare(word: str) -> str:
    """In lower case, and as someone in a hurry would type it."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", _OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", word.lower()))).translate(
        _TYPED_ALIKE
    )


def is_written_in(language: str, word: str) -> bool:
    """Whether it begins with a letter of that language's script."""
    return _letter_of(language).match(word) is not None


@cache
def _letter_of(language: str) -> re.Pattern[str]:
    return re.compile(f"[{SCRIPT_BY_LANGUAGE.get(language, LATIN)}]")
