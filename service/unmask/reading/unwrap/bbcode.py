"""BBCode, by the bbcode package's tokenizer. A tag that forums do not know is text."""

import re

import bbcode

from unmask.reading.unwrap.visible import Page

_BLOCKS = frozenset("* center code h1 h2 h3 hr indent justify left li list ol p pre right table td th tr ul br".split())
_STYLES = frozenset("b i u s strike sub sup color colour size font highlight tt small big glow shadow align noparse".split())
_LABELLED = frozenset("url email spoiler ispoiler hide abbr acronym user mention".split())
_MEDIA = frozenset("img video youtube media attach attachment".split())
_TAG = re.compile(r"\[[^][\n]{1,2000}+\]")
# phpBB stores its tags as [b:2k9x1abc].
_PHPBB_ID = re.compile(r"(?::[umo])?:[a-z\d]{5,10}(?=[]=])")
_MEDIA_ID = re.compile(r"[\w-]{1,20}(?=\[/)")
_OPTION = re.compile(r"""[= ]([^]]*+)""")

_parser = bbcode.Parser(install_defaults=False)
for _name in (*_BLOCKS, *_STYLES, *_LABELLED, *_MEDIA, "quote"):
    _parser.add_simple_formatter(_name, "")


def unwrap_bbcode(page: Page) -> None:
    """Each bracket goes to the tokenizer by itself, since it changes line ends, and can take quadratic time on open ones."""
    position, stream = 0, page.own
    for found in _TAG.finditer(page.sent):
        kind, name, _, _ = _parser.tokenize(_PHPBB_ID.sub("", found[0]))[0]
        if not name:
            continue
        stream.copy_unescaped(page.sent, position, found.start())
        position, opens = found.end(), kind == _parser.TOKEN_TAG_START
        if name == "quote" and opens:
            page.open_quote(found.start())
        elif name == "quote":
            page.close_quote(position)
        elif name in _MEDIA:
            page.asides.add_break()
            stream = page.asides if opens else page.own
            if opens and (media_id := _MEDIA_ID.match(page.sent, position)):
                position = media_id.end()
        elif name in _BLOCKS:
            stream.add_break()
        option = _OPTION.search(page.sent, *found.span())
        if option and (name not in _STYLES or option[1].count(" ") >= 3 or option[0][0] == " "):
            page.add_aside(*option.span(1))
    stream.copy_unescaped(page.sent, position, len(page.sent))
