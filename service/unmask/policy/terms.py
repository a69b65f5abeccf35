"""A policy's terms to block or to review, found under a disguise too."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from unmask.policy.phrases import Phrase, PhraseFinder
from unmask.reading.languages.detector import ANY_LANGUAGE
from unmask.reading.languages.scripts import WORD, bare
from unmask.reading.lexicon import WATCH, Term
from unmask.reading.reader import Post
from unmask.reading.reveal.characters import without_ghosts
from unmask.reading.reveal.revealed import ANY_LABEL
from unmask.reading.reveal.revealer import Revealer
from unmask.reading.unwrap.visible import Span

# With fewer characters beside it, a star is likelier a mask, and as a wildcard it would match half the dictionary.
_PATTERN = re.compile(r"(\*?)([^*\s][^*]{2,}[^*\s\\])(\*?)")
_LONE_STAR_AT_AN_END = re.compile(r"^\*[^*]|[^*\\]\*$")

logger = logging.getLogger(__name__)


def parse_phrase(term: str, revealer: Revealer) -> Phrase:
    """A star at either end is a wildcard, unless it masks a rude word, as in `idio*`."""
    found = _PATTERN.fullmatch(term) if "*" in term else None
    if not found or revealer.is_mask(term.lower()):
        if _LONE_STAR_AT_AN_END.search(term):
            logger.warning("the star in the term %r is read as a star, and not as a wildcard", term)
        return Phrase(term.replace("\\*", "*"))
    return Phrase(found[2], bool(found[1]), bool(found[3]))


def watch_words(phrases: Iterable[Phrase], languages: Sequence[str]) -> Iterator[Term]:
    """With these, reveal finds the phrases' words under a disguise."""
    for text in (phrase.text.lower() for phrase in phrases):
        yield from (Term(word, "", WATCH) for word in re.findall(r"\b[a-z]{3,}\b", text))
        words = WORD.findall(text) if languages else ()
        yield from (Term(word, "", WATCH, language=ANY_LANGUAGE) for word in words if len(word) > 1 + word.isascii())


class Terms:
    def __init__(self, phrases: Sequence[Phrase], revealer: Revealer) -> None:
        self._finder = PhraseFinder(phrases)
        self._letters_of = letters_of = revealer.likeliest_letters
        # Reveal reads whole words, and what a pattern matches is no word.
        patterns = [each._replace(text=letters_of(each.text)) for each in phrases if each.open_start or each.open_end]
        self._pattern_finder = PhraseFinder(patterns) if patterns else None
        texts = [phrase.text for phrase in phrases]
        self._bare = frozenset(map(bare, texts)) if revealer.languages else frozenset()
        # Blocking `unalive` must catch `un4live`, which reveal also reads as "kill", and must not catch "kill".
        self._disguises = {
            (disguise.reading, disguise.kind)
            for text in texts
            if revealer.may_rewrite(text)
            for disguise in revealer.reveal(text).disguises
            if disguise.text == text
        }

    def find(self, post: Post) -> Iterator[Span]:
        """By characters of the visible text."""
        revealed, visible = post.revealed, post.visible.text
        yield from (revealed.offsets.original_span(*span) for span in self._finder.find(revealed.plain))
        if revealed.plain != visible:
            yield from self._finder.find(visible)
        if self._pattern_finder:
            spans = self._pattern_finder.find(self._letters_of(visible))
            # A plain number can spell anything.
            yield from (span for span in spans if any(map(str.isalpha, visible[slice(*span)])))
        yield from ((each.start, each.end) for each in revealed.disguises if (each.reading, each.kind) in self._disguises)
        # In another language, a word may be read with its accents, or as a code word of that language alone.
        for each in (*revealed.disguises, *(each.disguise for each in revealed.candidates if each.labels is ANY_LABEL)):
            if not self._bare.isdisjoint((bare(each.reading[:200]), bare(without_ghosts(each.text[:200])))):
                yield each.start, each.end
