"""Finds the words that a verdict rests on, by asking the model about pieces of each flagged window.

First it reads each word alone, and then the likeliest with their neighbours, which may make a word innocent or complete a phrase.
Taking out one word at a time would cost a whole pass for each, and would show nothing where a post has two insults.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from unmask.reading.languages.scripts import HAN, KANA, VOWEL_SIGNS
from unmask.reading.reader import Post, PostReader
from unmask.reading.unwrap.visible import Span
from unmask.reading.windows import Window
from unmask.scoring.scorer import WindowScores

_LETTER = rf"(?:[^\W_{HAN}{KANA}]|[{VOWEL_SIGNS}])"
_WORD = re.compile(rf":[^:\n]{{2,64}}:(?<!\s:)|(?P<unspaced>[{HAN}{KANA}]+)|{_LETTER}+(?:['*]+{_LETTER}+)*\**")
# A word as common as "the" says nothing alone, and half of all words are such.
_LEAST_PLAIN_ZIPF = 5.5
_NEIGHBOURS = 2
_MOST_DOUBTFUL_WORDS = 3
# The scores below are on a scale where posts are flagged from here, whatever the model and the policy.
_FLAGGED = 0.4
_HARMFUL_ALONE = 0.5
_PLAINLY_HARMFUL = 0.95
_INNOCENT_IN_CONTEXT = 0.3
_TELLS_ALONE = 0.1
_HARMFUL_PHRASE = 0.1


@dataclass(slots=True)
class _Word:
    tokens: Span
    context: Span
    is_plain: bool
    alone: float = 0.0
    in_context: float | None = None
    label: str = ""


class Explanation:
    def __init__(self, post: Post, windows: Mapping[Span, str], counted: Mapping[str, float], reader: PostReader) -> None:
        """`windows` has the tokens of each flagged one, and its label. `counted` has the labels' review thresholds."""
        self._post = post
        self._counted = counted
        self._round = 0
        self._asked: list[_Word] = []
        words = _words(post, reader) if windows else []
        starts = [word.tokens[0] for word in words]
        # The shortest first, since a sentence that is flagged alone explains the window around it.
        spans = sorted(windows, key=lambda span: span[1] - span[0])
        self._windows = [
            (span, windows[span], words[bisect_left(starts, span[0]) : bisect_left(starts, span[1])]) for span in spans
        ]

    def probes(self) -> list[Window]:
        """What to read next, until there is nothing."""
        self._round += 1
        if self._round == 1:
            asked = (word for _, _, words in self._windows for word in words if not word.is_plain)
        else:
            asked = (word for _, _, words in self._windows for word in _in_doubt(words) if self._round == 2)
        self._asked = list({word.tokens: word for word in asked}.values())
        if self._round == 1 and not self._asked:
            return self.probes()
        return [self._post.tokens.window(*(word.tokens if self._round == 1 else word.context)) for word in self._asked]

    def add(self, scores: Sequence[WindowScores]) -> None:
        for word, each in zip(self._asked, scores, strict=True):
            word.label = max(self._counted, key=each.probabilities.__getitem__)
            harm = _rescaled(sum(each.probabilities[label] for label in self._counted), self._counted[word.label])
            if self._round == 1:
                word.alone = harm
            else:
                word.in_context = harm

    def spans(self, matches: Iterable[tuple[Span, str]]) -> list[tuple[Span, str]]:
        """By characters of the visible text, each with its label. `matches` are what rules found."""
        found: dict[Span, str] = {}
        explained = bytearray(len(self._post.tokens.ids) + 1)
        for span, label, words in self._windows:
            own = {word.tokens: word.label for word in words if _is_harmful(word)}
            best = max(words, key=lambda word: word.in_context or 0, default=None)
            if not own and best and (best.in_context or 0) >= _HARMFUL_PHRASE and not any(explained[slice(*span)]):
                own = {best.tokens if best.alone >= _TELLS_ALONE else best.context: label}
            found |= own
            for first, last in own:
                explained[first:last] = b"\1" * (last - first)
        # Where no word or phrase is harmful by itself, the verdict rests on a whole window.
        found = found or {span: label for span, label, _ in self._windows[:1] if span[0] < span[1]}
        offsets, visible_span = self._post.tokens.offsets, self._post.revealed.offsets.original_span
        visible = ((visible_span(offsets[first][0], offsets[last - 1][1]), label) for (first, last), label in found.items())
        return _joined(sorted([*visible, *matches]), self._post.visible.text)


def _rescaled(score: float, review: float) -> float:
    """Its odds are multiplied by what takes `review` to _FLAGGED."""
    harmful, harmless = score * _FLAGGED * (1 - review), max(0.0, 1 - score) * (1 - _FLAGGED) * review
    return harmful / (harmful + harmless or 1)


def _words(post: Post, reader: PostReader) -> list[_Word]:
    """An emoji's name is one word, and so is each token of a script without spaces."""
    tokens, revealer, room = post.tokens, reader.revealer, reader.settings.window_tokens - 2
    found = []
    for word in _WORD.finditer(tokens.plain):
        first = bisect_left(tokens.offsets, word.start() + 1, key=itemgetter(1))
        end = bisect_left(tokens.offsets, word.end(), key=itemgetter(0))
        if word["unspaced"]:
            found += [_Word((at, at + 1), (at, at + 1), False) for at in range(first, end)]
        elif first < (last := min(end, first + room)):
            is_plain = revealer.commonness(lower := word[0].lower()) >= _LEAST_PLAIN_ZIPF and lower not in revealer.watch_words
            found.append(_Word((first, last), (first, last), is_plain))
    breaks = sorted({*tokens.sentence_starts, tokens.first_quoted or 0})
    for _, group in groupby(found, lambda word: bisect_left(breaks, word.tokens[0] + 1)):
        for at, each in enumerate(sentence := list(group)):
            near = sentence[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
            if near[-1].tokens[1] - near[0].tokens[0] <= room:
                each.context = (near[0].tokens[0], near[-1].tokens[1])
    return found


def _in_doubt(words: Sequence[_Word]) -> list[_Word]:
    ranked = sorted(words, key=lambda word: -word.alone)
    if ranked and ranked[0].alone >= _PLAINLY_HARMFUL:
        return [word for word in ranked if _HARMFUL_ALONE <= word.alone < _PLAINLY_HARMFUL]
    return [word for at, word in enumerate(ranked) if at < _MOST_DOUBTFUL_WORDS or word.alone >= _HARMFUL_ALONE]


def _is_harmful(word: _Word) -> bool:
    return word.alone >= _HARMFUL_ALONE and (word.in_context is None or word.in_context >= _INNOCENT_IN_CONTEXT)


def _joined(spans: Sequence[tuple[Span, str]], text: str) -> list[tuple[Span, str]]:
    """Those that overlap become one, and so do neighbours on a line that have one label."""
    joined: list[tuple[Span, str]] = []
    for (start, end), label in spans:
        if joined and (start < joined[-1][0][1] or (label == joined[-1][1] and text[joined[-1][0][1] : start] in ("", " ", "-"))):
            joined[-1] = ((joined[-1][0][0], max(end, joined[-1][0][1])), joined[-1][1])
        else:
            joined.append(((start, end), label))
    return joined
