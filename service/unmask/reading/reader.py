"""Reads a post: reveals it, tokenizes it, and cuts it into windows."""

import copy
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator
from tokenizers import Tokenizer

from unmask.reading.lexicon import Lexicon
from unmask.reading.personal_data import Find
from unmask.reading.reveal.revealed import Revealed
from unmask.reading.reveal.revealer import Revealer, Rewrite
from unmask.reading.unwrap.formats import unwrap
from unmask.reading.unwrap.visible import Span, Visible
from unmask.reading.windows import Tokens, Window
from unmask.strict import Strict

_STEM_CHARACTERS = 4


class TextSettings(Strict):
    rewrite: Rewrite = "reveal"
    reveal_version: Literal[1] = 1
    """Format 1 stores it. It has no effect."""
    window_tokens: int = Field(64, ge=8)
    """Counting the start and end markers."""
    overlap_tokens: int = Field(12, ge=1)
    sentences_too: bool = False
    """Score each sentence of a long post alone as well, and the likeliest ones of a short post."""
    quotes_with_reply: bool = Field(False, exclude_if=lambda value: not value)
    """Show the encoder each quote together with its reply, for a model that was trained to tell objecting from agreeing."""
    languages: tuple[str, ...] = Field((), exclude_if=lambda value: not value)
    """Those that the model covers, if more than English."""

    @model_validator(mode="after")
    def _windows_advance(self) -> Self:
        if self.overlap_tokens * 3 > self.window_tokens:
            raise ValueError("overlap_tokens must be at most a third of window_tokens")
        return self


@dataclass(slots=True)
class Post:
    text: str
    """As it was sent."""
    visible: Visible
    revealed: Revealed
    tokens: Tokens
    windows: list[Window]
    personal_data: Sequence[Find] = ()
    """By characters of the visible text."""
    for_rules: "Post | None" = None
    """The post without a policy's allowed phrases, where the model must read it with them."""

    def span_of(self, window: Window) -> Span:
        """In the text as it was sent."""
        if window.tokens == (0, len(self.tokens.ids)):
            return 0, len(self.text)
        return self.visible.sent_span(*self.revealed.offsets.original_span(window.start, window.end))


class PostReader:
    def __init__(self, tokenizer: Tokenizer, revealer: Revealer, settings: TextSettings) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # Otherwise a post could type "[SEP]" and have it taken for the marker.
        tokenizer.encode_special_tokens = True
        self._tokenizer = tokenizer
        opening, closing = tokenizer.encode("").ids
        self._markers = (opening, closing)
        self._unknown_id = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "[UNK]")
        self.settings = settings
        self.revealer = revealer

    def extended(self, lexicon: Lexicon) -> Self:
        if lexicon == Lexicon():
            return self
        reader = copy.copy(self)
        reader.revealer = self.revealer.extended(lexicon)
        return reader

    def read(self, text: str, sentences_too: bool = False) -> Post:
        return self.read_visible(text, unwrap(text, "plain"), sentences_too)

    def read_visible(
        self, text: str, visible: Visible, sentences_too: bool, is_name: bool = False, languages: Sequence[str] = ()
    ) -> Post:
        revealed, settings = self.revealer.reveal(visible.text, is_name, languages), self.settings
        tokens = self._tokens(revealed.plain)
        if visible.quote_start is not None:
            visible_span = revealed.offsets.original_span
            tokens.first_quoted = bisect_left(tokens.offsets, visible.quote_start, key=lambda span: visible_span(*span)[0])
        windows = tokens.windows(settings.window_tokens, settings.overlap_tokens, sentences_too)
        if settings.quotes_with_reply and windows[-1].quoted:
            pairs = tokens.quote_windows_with_reply(settings.window_tokens, settings.overlap_tokens)
            windows = [window for window in windows if not window.quoted] + pairs
        return Post(text, visible, revealed, tokens, windows)

    def windows(self, plain: str) -> list[Window]:
        return self._tokens(plain).windows(self.settings.window_tokens, self.settings.overlap_tokens, False)

    def most_watched_window(self, post: Post) -> Window:
        """The part that likeliest earned a long post its label. Any other would teach that harmless prose is harmful."""
        plain, starts = post.revealed.plain, self.revealer.watched_starts(post.revealed) if len(post.windows) > 1 else []
        pairs = [each for each in post.windows if each.quoted and self.settings.quotes_with_reply]

        def distinct_watch_words(window: Window) -> int:
            return len({plain[at : at + _STEM_CHARACTERS].lower() for at in starts if window.start <= at < window.end})

        return max(pairs or post.windows, key=distinct_watch_words)

    def _tokens(self, plain: str) -> Tokens:
        return Tokens(plain, self._tokenizer, self._markers, self._unknown_id, bool(self.settings.languages))
