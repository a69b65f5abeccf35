"""Builds the tables by which a model tells languages apart and reads them, out of wordfreq, pypinyin and a glossary."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from math import log10

import wordfreq

from unmask.reading.languages.detector import ENGLISH
from unmask.reading.languages.scripts import HAN, UNSPACED_CHARACTER, WORD, bare, is_written_in
from unmask.reading.tables import Tables
from unmask_training.data.glossary import Gloss
from unmask_training.data.rows import Row

_WORDS_OF_A_COVERED_LANGUAGE = 12_000
# Chinese and Japanese need their words to tell a disguise from honest text. Korean has spaces for that.
_WORDS_BY_LANGUAGE = {ENGLISH: 30_000, "zh": 30_000, "ja": 10_000, "ko": 0}
_WORDS_OF_ANOTHER_LANGUAGE = 3000
# Every language's list has the commonest English words, so a word belongs only where it is nearly at its commonest.
_MOST_ZIPF_BELOW_COMMONEST = 1.0
_LEAST_EVERYDAY_LOG_SHARE = -4.0
_MOST_ENGLISH_ZIPF_OF_A_GLOSSED_WORD = 3.5
_MOST_ENGLISH_ZIPF_OF_A_USED_WORD = 2.5
_LEAST_POSTS_OF_A_WORD = 3
_DETECTOR_CODES = {"nb": "no", "fil": "tl", "sh": "hr"}
# Malay is too near Indonesian for common words to tell them apart.
_UNLISTED = ("ms",)


def frequencies(language: str) -> dict[str, float]:
    """Commonest first. Empty for a language that wordfreq lacks."""
    return wordfreq.get_frequency_dict(language, "small") if language in wordfreq.available_languages("small") else {}


def with_languages(
    tables: Tables, covered: Sequence[str], glossary: Sequence[Gloss], rows: Sequence[Row], code_words: Container[str]
) -> Tables:
    """The glossary and the rows add the slang that wordfreq lacks, but not the English `code_words`."""
    lists = {language: dict.fromkeys(words) for language, words in _common_words(tuple(covered)).items()}
    for language, word, *_ in glossary:
        # With no other list for a language, the words that it shares with English must count for both.
        if not frequencies(language) or tables.zipf_by_word.get(bare(word), 0) < _MOST_ENGLISH_ZIPF_OF_A_GLOSSED_WORD:
            lists.setdefault(language, {})[bare(word)] = None
        if not frequencies(language) and tables.zipf_by_word.get(word, 0) < _MOST_ENGLISH_ZIPF_OF_A_GLOSSED_WORD:
            lists[ENGLISH].pop(word, None)
    spaced = (row for row in rows if row.language in covered and not UNSPACED_CHARACTER.search(row.text))
    for (language, word), uses in Counter((row.language, w) for row in spaced for w in set(WORD.findall(bare(row.text)))).items():
        if (
            uses >= _LEAST_POSTS_OF_A_WORD
            and word not in code_words
            and tables.zipf_by_word.get(word, 0) < _MOST_ENGLISH_ZIPF_OF_A_USED_WORD
        ):
            lists.setdefault(language, {})[word] = None
    han_by_sound = _han_by_sound() if "zh" in covered else {}
    if han_by_sound:
        lists["zh"] |= dict.fromkeys(_honest_sound_alikes(han_by_sound, (each.word for each in glossary if each.is_watched)))
    words_by_language = {language: " ".join(words) for language, words in lists.items()}
    return replace(tables, words_by_language=words_by_language, han_by_sound=han_by_sound)


@cache
def _common_words(covered: tuple[str, ...]) -> dict[str, list[str]]:
    zipfs: dict[str, dict[str, float]] = {}
    highest: dict[str, float] = {}
    for name in sorted(set(wordfreq.available_languages("small")).difference(_UNLISTED)):
        language = _DETECTOR_CODES.get(name, name)
        is_covered = language in (ENGLISH, *covered)
        most = _WORDS_BY_LANGUAGE.get(language, _WORDS_OF_A_COVERED_LANGUAGE) if is_covered else _WORDS_OF_ANOTHER_LANGUAGE
        own = zipfs[language] = {}
        for word, share in islice(frequencies(name).items(), most):
            if is_written_in(language, word) and WORD.fullmatch(word.replace("'", "")):
                own.setdefault(plain := bare(word), log10(share))
                # Chinese and Japanese share characters that neither has borrowed.
                highest[plain] = max(highest.get(plain, -9), own[plain] if language not in ("zh", "ja") else -9)

    def belongs(word: str, share: float) -> bool:
        is_everyday = share >= _LEAST_EVERYDAY_LOG_SHARE and share > zipfs[ENGLISH].get(word, -9)
        return is_everyday or share >= highest[word] - _MOST_ZIPF_BELOW_COMMONEST

    return {language: [word for word, share in own.items() if belongs(word, share)] for language, own in zipfs.items()}


def _honest_sound_alikes(han_by_sound: dict[str, str], watch_words: Iterable[str]) -> list[str]:
    """The words, however rare, that sound like a watch word."""
    sounds = str.maketrans({character: f"{sound} " for sound, han in han_by_sound.items() for character in han})
    watched = {word.translate(sounds) for word in watch_words}
    return [word for word in wordfreq.get_frequency_dict("zh", "large") if len(word) > 1 and word.translate(sounds) in watched]


def _han_by_sound() -> dict[str, str]:
    from pypinyin import lazy_pinyin

    by_sound: dict[str, str] = {}
    for character in dict.fromkeys(re.findall(f"[{HAN}]", "".join(wordfreq.get_frequency_dict("zh", "large")))):
        sound = lazy_pinyin(character)[0]
        by_sound[sound] = by_sound.get(sound, "") + character
    return by_sound
