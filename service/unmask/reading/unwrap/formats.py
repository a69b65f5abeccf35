"""The formats that a post can come in."""

import re
from typing import Literal

from unmask.reading.unwrap.bbcode import unwrap_bbcode
from unmask.reading.unwrap.chat_codes import with_codes_shown
from unmask.reading.unwrap.html import unwrap_html
from unmask.reading.unwrap.markdown import unwrap_markdown
from unmask.reading.unwrap.visible import Page, Visible

PostFormat = Literal["plain", "markdown", "html", "bbcode", "username"]

_PARSERS = {"markdown": unwrap_markdown, "html": unwrap_html, "bbcode": unwrap_bbcode}
# As in e-mail and chat. ">:(" and ">.<" are faces.
_QUOTED_LINE = re.compile(r"^[ \t]*+>++(?: |(?=[^\W_])).*", re.MULTILINE)


def unwrap(sent: str, post_format: PostFormat) -> Visible:
    """A pure function, which never refuses a post. A user name has no markup, and is reveal's to split."""
    if post_format == "username":
        return Visible(sent)
    if post_format == "plain" and not (">" in sent and _QUOTED_LINE.search(sent)):
        return with_codes_shown(Visible(sent)) if ":" in sent or "<" in sent else Visible(sent)
    page = Page(sent)
    _PARSERS.get(post_format, _unwrap_plain)(page)
    return with_codes_shown(page.visible())


def _unwrap_plain(page: Page) -> None:
    position = 0
    for line in _QUOTED_LINE.finditer(page.sent):
        page.own.copy(page.sent, position, line.start())
        position = line.end() - len(line[0].lstrip("> \t"))
        page.mark_quoted(*line.span())
    page.own.copy(page.sent, position, len(page.sent))
