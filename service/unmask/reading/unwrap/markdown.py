"""Markdown, by pulldown-cmark, with the spoilers of Reddit and Discord."""

import re
from typing import Any

import pyromark

from unmask.reading.unwrap.html import HtmlWalker
from unmask.reading.unwrap.visible import Page, Source

_OPTIONS = pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TABLES
_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
# Else ">!" would open a quote.
_SPOILER_MARK = re.compile(r">!|!<|\|\|")
_UNSEEN = "\x1a"
_UNPARSABLE = re.compile("[\0\ud800-\udfff]")
_QUOTED_LINE = re.compile(r"^[ \t]*+(?:[-*+] ++)?>.*", re.MULTILINE)
_BETWEEN_SYNTAX = re.compile(r"""[^][()<>"`|\s:][^][()<>"`|\n]*""")
# A reference's name, or a code block's language.
_LABEL = re.compile(r"[]\n]\[|``")
_ESCAPED_STAR = r"\*"


def unwrap_markdown(page: Page) -> None:
    _Walker(page).walk()


class _Walker:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._source = _UNPARSABLE.sub("\ufffd", _SPOILER_MARK.sub(_UNSEEN * 2, page.sent))
        self._html = HtmlWalker(page)
        self._read_to = self._escape_floor = self._quotes_to = self._code_to = self._image_to = 0

    def walk(self) -> None:
        # The parser counts bytes.
        at_byte = [at for at, character in enumerate(self._source) for _ in character.encode()] + [len(self._source)]
        for event, where in pyromark.events_with_range(self._source, options=_OPTIONS):
            kind, content = _named(event)
            start, end = at_byte[where["start"]], at_byte[where["end"]]
            if kind in ("Start", "End"):
                self._edge(kind, _named(content)[0], start, end)
            elif start >= self._read_to:
                self._leaf(kind, content, start, end)
        self._catch_up(len(self._source), len(self._source))

    def _edge(self, kind: str, tag: str, start: int, end: int) -> None:
        page, opens = self._page, kind == "Start"
        if tag not in _INLINE:
            page.own.add_break()
        if tag in ("Emphasis", "Strong") and self._joins_two_masks(start, end):
            width = 1 + (tag == "Strong")
            page.own.copy(page.sent, *((start, start + width) if opens else (end - width, end)), _ESCAPED_STAR)
        if not opens:
            return
        if tag == "BlockQuote" and start >= self._quotes_to:
            # Only marked lines. CommonMark would take a reply on the very next line into the quote, and chat apps do not.
            self._quotes_to = end
            for line in _QUOTED_LINE.finditer(self._source[start:end]):
                page.mark_quoted(start + line.start(), start + line.end())
        elif tag == "CodeBlock":
            self._code_to = end
        elif tag == "Image":
            self._image_to = max(self._image_to, end)
        elif tag == "HtmlBlock":
            self._leaf("InlineHtml", "", start, end)

    def _leaf(self, kind: str, shown: Any, start: int, end: int) -> None:
        page = self._page
        if start < self._image_to:
            return  # An alt text is an aside, which `_catch_up` takes.
        self._catch_up(start, end)
        star = "*" if kind == "Code" or start < self._code_to else _ESCAPED_STAR
        if kind == "InlineHtml":
            self._html.walk(start, end)
        elif kind == "Code":
            ticks = len(self._source[start:end]) - len(self._source[start:end].lstrip("`"))
            page.own.copy(page.sent, start + ticks, end - ticks)
        elif kind != "Text":
            page.own.add_break()
        elif shown != self._source[start:end]:
            page.own.put(shown, Source(start, end, star))
        else:
            for at, character in enumerate(shown, start):
                if character != _UNSEEN:
                    escaped = at == start and star != "*" and self._source[at - 1 : at] == "\\" and at > self._escape_floor
                    page.own.put(character, Source(at - escaped, at + 1, star))

    def _catch_up(self, start: int, end: int) -> None:
        """Whatever the parser passed over is an aside: link targets and titles, definitions, a table's extra cells."""
        for stretch in _BETWEEN_SYNTAX.finditer(self._source, self._read_to, start):
            is_label = " " not in stretch[0] and _LABEL.match(self._source, max(0, stretch.start() - 2))
            if not is_label:
                self._page.add_aside(*stretch.span())
        self._escape_floor, self._read_to = self._read_to, end

    def _joins_two_masks(self, start: int, end: int) -> bool:
        """As in "f**k this s**t", whose stars were not meant as emphasis."""
        source = self._source
        return source[start - 1 : start].isalpha() and source[end : end + 1].isalpha() and source.find(" ", start, end) >= 0


def _named(value: Any) -> tuple[str, Any]:
    return next(iter(value.items())) if isinstance(value, dict) else (value, None)
