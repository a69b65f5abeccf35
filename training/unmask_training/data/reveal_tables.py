"""Builds the tables that reveal reads from, out of wordfreq, emoji, Unicode and its confusables."""

import re
import sys
import unicodedata
from functools import cache
from pathlib import Path
from string import ascii_letters

import emoji
import wordfreq
from confusable_homoglyphs.confusables import confusables_data

from unmask.reading.reveal.characters import EMOJI, without_ghosts
from unmask.reading.tables import Tables

BUILT_IN_LEXICON = Path(__file__).with_name("lexicon.tsv")

_LEAST_ZIPF = 1.5
_ENGLISH_WORD = re.compile(r"[a-z]+(?:'[a-z]{1,2})?")
_LATIN_SCRIPT_LANGUAGES = "ca cs da de es fi fil fr hu id it lt lv nb nl pl pt ro sh sk sl sv tr vi".split()
_WORDS_A_LANGUAGE = 1500
_STYLED_NAME = re.compile(
    r"(?:(?:NEGATIVE )?(?:CIRCLED|SQUARED)|PARENTHESIZED) LATIN (?:SMALL|CAPITAL) LETTER ([A-Z])"
    r"|LATIN LETTER SMALL CAPITAL ([A-Z])"
)
_ADORNED_NAME = re.compile(r"LATIN SMALL LETTER (?:DOTLESS |SCRIPT |OPEN |REVERSED )?([A-Z])(?: WITH .*| BAR)?")
# Unicode lists what is easily mistaken for a letter. "Fancy text" generators also use what merely recalls one.
_RECALLS = {
    **{"a": "αдλค卂ᗩ₳", "b": "вбьβ๒乃ᗷ฿ß", "c": "ς匚ᑕ₵", "d": "∂δ๔ᗪð", "e": "εєзэξ乇ᗴə", "f": "ғ千ᖴ₣", "g": "ɠᘜ₲"},
    **{"h": "нђ卄ᕼ", "i": "ιเ丨", "k": "кκҡ₭", "l": "ɭㄥᒪ", "m": "м๓爪ᗰ₥", "n": "ηπипภ几ᑎ₦", "o": "σθф๏ㄖ", "p": "ρ卩ᑭ₱þ"},
    **{"r": "яг尺ᖇ", "s": "ร丂ᔕ₴ß", "t": "тτㄒ₮", "u": "υμцยㄩᑌ", "w": "ωшщฬ山ᗯ₩", "x": "χж乂", "y": "γчץㄚ", "z": "乙"},
}


@cache
def build_tables() -> Tables:
    zipf_by_word = _zipf_by_word("en", "large", _LEAST_ZIPF)
    return Tables(
        zipf_by_word={word: zipf for word, zipf in zipf_by_word.items() if _ENGLISH_WORD.fullmatch(word)},
        foreign_words=_foreign_words(zipf_by_word),
        styled=_styled(),
        lookalikes=_lookalikes(),
        emoji_names=_emoji_names(),
    )


def _zipf_by_word(language: str, wordlist: str, least_zipf: float) -> dict[str, float]:
    # wordfreq keeps words in buckets a hundredth of a Zipf apart, from 9 downwards.
    buckets = wordfreq.get_frequency_list(language, wordlist)[: round((9 - least_zipf) * 100) + 1]
    return {word: round(9 - index / 100, 1) for index, bucket in enumerate(buckets) for word in bucket}


def _foreign_words(english: dict[str, float]) -> frozenset[str]:
    return frozenset(
        word
        for language in _LATIN_SCRIPT_LANGUAGES
        for word, zipf in list(_zipf_by_word(language, "small", 4).items())[:_WORDS_A_LANGUAGE]
        if len(word) > 1 and word.isalpha() and english.get(word, 0) <= min(zipf - 1.8, 3.4 if zipf < 6.5 else 5.0)
    )


def _styled() -> dict[str, str]:
    styled = {}
    for character in map(chr, range(0x100, min(sys.maxunicode, 0x1FFFF))):
        plain = unicodedata.normalize("NFKC", character)
        decomposition = unicodedata.decomposition(character)
        # Raised digits are powers and footnotes.
        if (
            len(plain) == 1
            and "!" <= plain <= "~"
            and (plain.isalpha() or decomposition.startswith(("<font", "<wide", "<circle")))
        ):
            styled[character] = plain
        elif named := _STYLED_NAME.fullmatch(unicodedata.name(character, "")):
            styled[character] = (named[1] or named[2]).lower()
    return styled


def _lookalikes() -> dict[str, str]:
    pairs = [(character, letter) for letter, characters in _RECALLS.items() for character in characters]
    for letter in ascii_letters:
        for confusable in confusables_data.get(letter, []):
            character = without_ghosts(confusable["c"])
            # Unicode files everything shaped like a capital I under "l".
            pairs += [(character.lower(), option) for option in ("li" if letter == "l" else letter.lower())]
    for character in map(chr, [*range(0xC0, 0x2B0), *range(0x1D00, 0x1DC0), *range(0x2C60, 0x2C80)]):
        if named := _ADORNED_NAME.fullmatch(unicodedata.name(character, "")):
            pairs.append((character, named[1].lower()))
    lookalikes: dict[str, str] = {}
    for character, letter in pairs:
        if len(character) == 1 and not character.isascii() and letter not in lookalikes.get(character, ""):
            lookalikes[character] = lookalikes.get(character, "") + letter
    return lookalikes


def _emoji_names() -> dict[str, str]:
    names: dict[str, str] = {}
    # Shortest first, so that the plain form names its skin tones too.
    for sequence in sorted(emoji.EMOJI_DATA, key=len):
        bare = without_ghosts(sequence)
        if EMOJI.match(bare):
            names.setdefault(bare, emoji.EMOJI_DATA[sequence]["en"].strip(":").replace("_", " ").lower())
    return names
