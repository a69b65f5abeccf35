"""Codes that chat apps show as something else: `:skull:`, `:regional_indicator_k:`, `<:name:123>` and `<@123>`."""

import re
from functools import cache

from unmask.reading.unwrap.visible import Source, Stream, Visible

_CODE = re.compile(r"<a?:(?P<custom>\w{2,32}):\d{1,20}>|<(?:@[!&]?|#|t:)\d{1,20}(?::\w)?>|:(?P<name>[\w+-]{1,64}):", re.ASCII)
_LETTER = re.compile(r"regional_indicator_([a-z])")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SKIN_TONE = re.compile(r"_tone\d$")
_CIRCLED_A = 0x24D0


@cache
def _emoji_by_name() -> dict[str, str]:
    import emoji

    named = ((name, each) for each, facts in emoji.EMOJI_DATA.items() for name in (facts["en"], *facts.get("alias", ())))
    return {name.strip(":").lower(): each for name, each in named}


def _shown(code: re.Match[str]) -> str | None:
    if code["custom"]:
        return f" {_CAMEL_HUMP.sub(' ', code['custom']).replace('_', ' ')} "
    if not code["name"]:
        return " "
    name = _SKIN_TONE.sub("", code["name"].lower())
    if letter := _LETTER.fullmatch(name):
        # A styled letter, so that reveal reports the disguise, and two of them make no flag.
        return chr(_CIRCLED_A + ord(letter[1]) - ord("a"))
    # "12:30:45" and "a:b:c" are no codes.
    inside_word = len(name) < 4 and code.string[code.start() - 1 : code.start()].isalnum()
    return None if inside_word or (name.isdigit() and name != "100") else _emoji_by_name().get(name)


def with_codes_shown(visible: Visible) -> Visible:
    codes = [(code, shown) for code in _CODE.finditer(visible.text) if (shown := _shown(code))]
    if not codes:
        return visible
    stream, position, quote_start = Stream(), 0, visible.quote_start
    for start, end, shown in [*((*code.span(), shown) for code, shown in codes), (len(visible.text), len(visible.text), "")]:
        stream.characters += visible.text[position:start]
        stream.sources += map(visible.source, range(position, start))
        if shown:
            stream.put(shown, Source(*visible.sent_span(start, end), visible.source(start).star))
        if quote_start is not None and not visible.is_quoted(start):
            quote_start += len(shown) - (end - start)
        position = end
    return Visible("".join(stream.characters), stream.sources, quote_start)
