"""What reveal knows about words, Unicode and emoji.

Training copies these tables from libraries into the model folder. So a stored model reads posts the
same way after those libraries change, and serving needs none of them.
"""

import gzip
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Tables:
    zipf_by_word: dict[str, float]
    """English words, commonest first. Zipf is log10 of the uses in a billion words: 'the' is 7.7, 'oxymoron' 2.7."""
    foreign_words: frozenset[str]
    """Common in another language written in Latin letters, and rare in English."""
    styled: dict[str, str]
    """Characters that are nothing but a letter or digit in another typeface."""
    lookalikes: dict[str, str]
    """Letters of other alphabets, each with the Latin letters that it can pass for."""
    emoji_names: dict[str, str]
    """Keyed without joiners, variation selectors and skin tones."""
    words_by_language: dict[str, str] = field(default_factory=dict)
    """In a model of several languages: the bare words that are common in each, commonest first, between spaces."""
    han_by_sound: dict[str, str] = field(default_factory=dict)
    """Chinese characters by their syllable, without its tone."""

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = json.loads(gzip.decompress(path.read_bytes()))
        return cls(
            zipf_by_word={word: zipf for zipf, words in stored["words"] for word in words.split()},
            foreign_words=frozenset(stored["foreign_words"]),
            styled=stored["styled"],
            lookalikes=stored["lookalikes"],
            emoji_names=stored["emoji_names"],
            words_by_language=stored.get("words_by_language", {}),
            han_by_sound=stored.get("han_by_sound", {}),
        )

    def write(self, path: Path) -> None:
        words_by_zipf: dict[float, list[str]] = {}
        for word, zipf in self.zipf_by_word.items():
            words_by_zipf.setdefault(zipf, []).append(word)
        stored = {
            "words": [(zipf, " ".join(words)) for zipf, words in words_by_zipf.items()],
            "foreign_words": sorted(self.foreign_words),
            "styled": self.styled,
            "lookalikes": self.lookalikes,
            "emoji_names": self.emoji_names,
        }
        if self.words_by_language:
            stored |= {"words_by_language": self.words_by_language, "han_by_sound": self.han_by_sound}
        path.write_bytes(gzip.compress(json.dumps(stored, ensure_ascii=False).encode(), mtime=0))
