"""Finds watch words and code words inside Chinese, Japanese and Korean, where no space marks a word off."""

import re
from collections import ChainMap
from collections.abc import Container, Iterable, Iterator, Mapping, MutableMapping
from itertools import islice
from operator import itemgetter

from unmask.reading.languages.scripts import HAN, HANGUL, UNSPACED_CHARACTER
from unmask.reading.lexicon import SOUND, WATCH, Term
from unmask.reading.reveal.characters import GHOST, without_ghosts
from unmask.reading.reveal.tokens import Token

_FILLERS = frozenset(f" .*_-/\\|~·・•^+#@$&1○●×{GHOST}")
_MOST_FILLERS = 3
_LONGEST_WORD = 8
_HANGUL = re.compile(f"[{HANGUL}]")
_HANGUL_SYLLABLES = re.compile("[\uac00-\ud7af]{2}")
_HAN_WORD = re.compile(f"[{HAN}]{{2,}}")
# A character that is itself one of the commonest words is there for its meaning, and not for its sound.
_COMMONEST_WORDS = 2500
# A lexicon lists first the words that people most often disguise. Only these are guessed by their sound.
_FOREMOST_WORDS = 300
# Past this, a post is only partly revealed.
MOST_CHARACTERS = 6000


class _Trie(dict[str, "_Trie"]):
    term: Term | None = None

    def add(self, keys: Iterable[str], term: Term) -> None:
        node = self
        for key in keys:
            node = node.setdefault(key, _Trie())
        node.term = node.term or term


class UnspacedReader:
    def __init__(
        self, entries: Iterable[Term], common_words: list[str], han_by_sound: Mapping[str, str], below: "UnspacedReader | None"
    ) -> None:
        """With no `han_by_sound`, here or `below`, it reads no sound-alikes."""
        spelt, sounded = _Trie(), _Trie()
        self._spelt: list[_Trie] = [spelt, *(below._spelt if below else ())]
        self._sounded: list[_Trie] = [sounded, *(below._sounded if below else ())]
        self._common: frozenset[str] = below._common if below else frozenset(common_words)
        self._commonest: frozenset[str] = below._commonest if below else frozenset(islice(common_words, _COMMONEST_WORDS))
        sounds: dict[str, tuple[str, ...]] = {each: (sound,) for sound, han in han_by_sound.items() for each in han}
        self._sounds: MutableMapping[str, tuple[str, ...]] = ChainMap(sounds, below._sounds) if below else sounds
        listed = sorted(entries, key=lambda entry: entry.kind == WATCH)
        foremost = frozenset(islice((entry for entry in listed if entry.kind == WATCH), _FOREMOST_WORDS))
        for entry in listed:
            if entry.kind == SOUND:
                self._sounds[without_ghosts(entry.text)] = tuple(
                    {s for each in entry.reading for s in self._sounds.get(each, ())}
                )
            else:
                spelt.add(without_ghosts(entry.text).replace(" ", ""), entry)
            if entry in foremost and _HAN_WORD.fullmatch(entry.text) and all(each in self._sounds for each in entry.text):
                sounded.add((self._sounds[each][0] for each in entry.text), entry)

    def read(self, folded: str) -> tuple[list[Token], list[tuple[int, int, Term]]]:
        """What it undid, and the spans of the terms that have two meanings."""
        tokens, ambiguous = [], []
        for start, end, term, kind in self._found(_lower(folded[:MOST_CHARACTERS]), sounds_too=True):
            if term.ambiguous:
                ambiguous.append((start, end, term))
            elif kind:
                reading = term.reading or term.text
                tokens.append(Token(start, end, reading, reading, kind, doubtful=term.kind == WATCH and kind != "invisible"))
        return tokens, ambiguous

    def watched_starts(self, plain: str) -> list[int]:
        return [start for start, _, term, _ in self._found(_lower(plain[:MOST_CHARACTERS]), False) if term.kind == WATCH]

    def _found(self, text: str, sounds_too: bool) -> Iterator[tuple[int, int, Term, str | None]]:
        resume = 0
        for start, character in enumerate(text):
            if start < resume:
                continue
            spelt = (self._as_spelt(root, text, start) for root in self._spelt if character in root)
            found = max(filter(None, spelt), key=itemgetter(0), default=None)
            if sounds_too and character in self._sounds and (alike := self._by_sound(text, start)):
                found = found if found and found[0] >= alike[0] else alike
            if found:
                resume = found[0]
                yield start, *found

    def _as_spelt(self, root: _Trie, text: str, start: int) -> tuple[int, Term, str | None] | None:
        """The longest."""
        node, at, found = root, start, None
        while at < len(text) and text[at] in node:
            node, at = node[text[at]], at + 1
            if node.term and self._stands_alone(text, start, at):
                fillers = set(text[start:at]) - set(node.term.text)
                kind = node.term.kind if node.term.kind != WATCH else "spaced" if fillers - {GHOST} else "invisible"
                if not fillers - {GHOST} or self._is_pulled_apart(text, start, at):
                    found = (at, node.term, kind if fillers or node.term.kind != WATCH else None)
            last = at + _MOST_FILLERS
            while at < min(last, len(text)) and text[at] in _FILLERS and text[at] not in node:
                at += 1
        return found

    def _stands_alone(self, text: str, start: int, end: int) -> bool:
        """It is not the middle of a longer word, nor the end of one and the start of the next."""
        if start and _HANGUL_SYLLABLES.fullmatch(text, start - 1, start + 1):
            return False
        straddling = (
            text[edge - back : edge + on]
            for edge in (start, end)
            for back in (1, 2)
            for on in (1, 2)
            if back <= edge <= len(text) - on
        )
        if any(word in self._common and _HAN_WORD.search(word) for word in straddling):
            return False
        edges = (text[max(0, start - 1) : start + 1] if start else "", text[end - 1 : end + 1] if end < len(text) else "")
        return not any(pair.isascii() and pair.isalnum() for pair in edges)

    def _is_pulled_apart(self, text: str, start: int, end: int) -> bool:
        """And not the end of one word, a space, and the start of the next."""
        if text[start].isascii():
            return False
        # Korean has spaces between all its words, and the others only between clauses.
        joined_on = any if _HANGUL.match(text, start) else all
        return " " not in text[start:end] or not joined_on(
            map(UNSPACED_CHARACTER.match, (text[start - 1 : start], text[end : end + 1]))
        )

    def _by_sound(self, text: str, start: int) -> tuple[int, Term, str | None] | None:
        nodes, found, at = self._sounded, None, start
        while nodes and at < min(len(text), start + _LONGEST_WORD):
            nodes = [node[sound] for node in nodes for sound in self._sounds.get(text[at], ()) if sound in node]
            at += 1 + text.startswith(GHOST, at + 1)
            for term in (node.term for node in nodes if node.term):
                if _stands_for(text, start, at, term.text, self._common, self._commonest):
                    found = (at, term, "phonetic" if _HAN_WORD.fullmatch(text, start, at) else "emoji")
        return found


def _stands_for(text: str, start: int, end: int, word: str, common: Container[str], commonest: Container[str]) -> bool:
    """Some character must make no sense where it stands: it is part of no word there, and is no everyday word itself."""
    typed = text[start:end].replace(GHOST, "")
    changed = [start + index for index, pair in enumerate(zip(typed, word, strict=False)) if pair[0] != pair[1]]
    if not changed or typed in common:
        return False

    def in_a_word(at: int) -> bool:
        spans = ((at - back, at - back + length) for length in (2, 3, 4) for back in range(length) if at >= back)
        return any(text[first:last] in common for first, last in spans if last <= len(text))

    if len(word) == 2 and any(map(in_a_word, (start, end - 1))):
        return False
    stray = [at for at in changed if not in_a_word(at)]
    return any(text[at] not in commonest for at in stray) or (len(word) > 2 and len(stray) > 1)


def _lower(text: str) -> str:
    """Of the same length, which `str.lower` alone does not promise."""
    return text.replace("İ", "i").lower()
