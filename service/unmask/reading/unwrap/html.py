"""HTML, by the standard library's parser."""

import re
from html.parser import HTMLParser

from unmask.reading.unwrap.visible import Page

_BLOCKS = frozenset(
    "address article aside body br caption center dd details div dl dt figcaption figure footer form h1 h2 h3 h4 h5 h6 head "
    "header hr html li main nav ol option p pre section summary table tbody td textarea tfoot th thead title tr ul".split()
)
_INLINE = frozenset(
    "a abbr audio b bdi bdo big button cite code del dfn em font i iframe img input ins kbd label link mark meta picture s samp "
    "select small source span strike strong sub sup svg time tt u var video wbr".split()
)
_QUOTES = ("blockquote", "q")
_VOID = ("br", "hr", "img", "input", "link", "meta", "source", "wbr")
_SHOWN_ATTRIBUTE = re.compile(
    r"""[\s"'](?:alt|title|aria-label|placeholder|value|href)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""", re.IGNORECASE
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|font-size\s*:\s*0(?![.\d])")
_WHOLE_TAG = re.compile(r"""</?[a-zA-Z][\w:-]*+(?:[\s/](?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+)?>""")
_UNSEEN_OPENING = re.compile(r"<!--|<(script|style)\b[^<>]*+>|<!doctype", re.IGNORECASE)
_UNSEEN_CLOSINGS = {"<!--": "-->", "<!doctype": ">", "script": "</script>", "style": "</style>"}


def unwrap_html(page: Page) -> None:
    HtmlWalker(page).walk(0, len(page.sent))


class HtmlWalker(HTMLParser):
    """The parser is given whole tags alone, since on broken ones it takes quadratic time, or swallows the rest of the post."""

    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._tag_span = (0, 0)
        self._hidden_tags: list[str] = []
        self._never_closed: set[str] = set()

    def walk(self, start: int, end: int) -> None:
        sent, position = self._page.sent, start
        self._never_closed.clear()
        while (opening := sent.find("<", position, end)) >= 0:
            tag = _WHOLE_TAG.match(sent, opening, end)
            unseen_end = self._unseen_end(opening, end)
            position = unseen_end or (tag.end() if tag else opening + 1)
            if unseen_end or tag:
                self._add_text(start, opening)
                start = position
            if tag and not unseen_end:
                self._tag_span = tag.span()
                self.reset()
                self.feed(tag[0])
        self._add_text(start, end)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        page, (start, end), named = self._page, self._tag_span, dict(attrs)
        if tag in _QUOTES:
            page.open_quote(start)
        elif tag in _BLOCKS:
            page.own.add_break()
        # "<you are a fool>" is text, though a browser would hide it.
        if sum(value is None for _, value in attrs) >= 2 or not (tag in _INLINE or tag in _BLOCKS or tag in _QUOTES):
            page.add_aside(start + 1, end - 1)
        else:
            for attribute in _SHOWN_ATTRIBUTE.finditer(page.sent, start, end):
                page.add_aside(*attribute.span(attribute.lastindex or 0))
        hides = "hidden" in named or _HIDING_STYLE.search(named.get("style") or "")
        if tag not in _VOID and (hides or tag in self._hidden_tags[-1:]):
            self._hidden_tags.append(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden_tags[-1:]:
            self._hidden_tags.pop()
            self._page.asides.add_break()
        if tag in _QUOTES:
            self._page.close_quote(self._tag_span[1])
        elif tag in _BLOCKS:
            self._page.own.add_break()
        elif tag not in _INLINE or " " in self._page.sent[slice(*self._tag_span)]:
            self._page.add_aside(self._tag_span[0] + 2, self._tag_span[1] - 1)

    def _add_text(self, start: int, end: int) -> None:
        """Hidden text is read too, since many sites strip the styles that hide it."""
        (self._page.asides if self._hidden_tags else self._page.own).copy_unescaped(self._page.sent, start, end)

    def _unseen_end(self, start: int, end: int) -> int | None:
        """Of a comment, script or style that begins here, if it is closed."""
        if not (opening := _UNSEEN_OPENING.match(self._page.sent, start, end)):
            return None
        closing = _UNSEEN_CLOSINGS[(opening[1] or opening[0]).lower()]
        # From the third character, since a browser takes "<!-->" for a whole comment.
        found = closing not in self._never_closed and re.compile(closing, re.IGNORECASE).search(self._page.sent, start + 2, end)
        if not found:
            self._never_closed.add(closing)
        return found.end() if found else None
