"""Stars out stretches of a post, and leaves its markup whole."""

from collections.abc import Iterable

from unmask.reading.unwrap.visible import Span, Visible


def masked(sent: str, visible: Visible, spans: Iterable[Span]) -> str:
    """`spans` are of the visible text. Each grows to whole words, since letters left beside stars can spell a masked word."""
    text, characters = visible.text, list(sent)
    starred = bytearray(len(text))
    for start, end in spans:
        while start and text[start - 1].isalnum() and not starred[start - 1]:
            start -= 1
        while end < len(text) and text[end].isalnum() and not starred[end]:
            end += 1
        starred[start:end] = b"\1" * (end - start)
    for at, character in enumerate(text):
        source = visible.source(at)
        if starred[at] and source.end > source.start and not character.isspace():
            # "[*]" is a list item in BBCode.
            star = source.star * (1 + (sent[source.start - 1 : source.start] + sent[source.end : source.end + 1] == "[]"))
            characters[source.start : source.end] = [star, *[""] * (source.end - source.start - 1)]
    return "".join(characters)
