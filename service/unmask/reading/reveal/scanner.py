"""Cuts a post into tokens, reading each word that is not plainly spelt."""

import re
from collections.abc import Callable, Iterable

from unmask.reading.languages.scripts import UNSPACED, UNSPACED_CHARACTER, VOWEL_SIGNS
from unmask.reading.reveal.characters import EMOJI, EMOJI_RANGES, EMOJI_SEQUENCE, GHOST
from unmask.reading.reveal.layers import Words
from unmask.reading.reveal.names import NameReader
from unmask.reading.reveal.post_words import PostWords
from unmask.reading.reveal.respelling import Reading
from unmask.reading.reveal.symbols import is_notation
from unmask.reading.reveal.tokens import Budget, Token

OPENERS = "\"'([{<«¿>-–—…~.,:;`"
CLOSERS = "\"')]}>».,:;?!…-–—~`"
_OTHER_CLOSERS = "،؟؛।"
PLAIN_ZIPF = 3.0

_CHUNK = re.compile(r"\S+")
_LINK = re.compile(r"(?:https?://(?:www\.)?|www\.(?=[\w-]+\.))([\w.-]+)[^\s\"<>]*", re.IGNORECASE)
_ADDRESS = re.compile(r"mailto:\S+|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}|/?[ur]/\w{3,}", re.IGNORECASE)
_ADDRESS_WORDS = frozenset("http https mailto www com org net edu gov io co uk tv gg ly html php jpg png pdf example".split())
_NOT_EMOJI = re.compile(f"[^{EMOJI_RANGES}]+")
_HANDLE = re.compile(r"@([\w.-]+)(?:@[\w.-]+)?(?:'s)?")
_BARE_LINK = re.compile(r"[\w.-]+\.(?:com|org|net|edu|gov|io|co|uk|tv|gg|ly)(?:/\S*)?", re.IGNORECASE)
_PART = re.compile(
    rf"(?P<emoji>{EMOJI_SEQUENCE.pattern})"
    rf"|(?P<word>[$@]{{0,2}}[^\W_](?:[^\W_]|[{GHOST}$@*€]|[!|]{{1,2}}(?=[^\W_]))*)"
    rf"|{GHOST}+"
)
_FOREIGN_PART = re.compile(
    rf"(?P<unspaced>[{UNSPACED}]+)|" + _PART.pattern.replace(r"[^\W_]", rf"(?:[^\W_{UNSPACED}]|[{VOWEL_SIGNS}])")
)
# Model numbers, strains of flu, a politician's party and state, compass points, and faces.
_NO_WORD = re.compile(
    r"[A-Z]\d{2,}[A-Za-z]?|[A-Za-z]+-\d+|H\dN\d|[DRI]-(?!CK|PE)[A-Z](?:[A-Z]|[a-z]{1,4}|\.[A-Z])|[NSEW]{1,2}[/-][NSEW]{1,2}|(\w)_+\1"
)
# These stay as typed, for the encoder to judge in context. The first kind has no digit that stands for a vowel: "a55".
_MAYBE_MODEL_NUMBER = re.compile(r"[a-z][25-9]{2}|[A-Z]{2}\d+|[a-z]\d{3,}")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_JOINERS = re.compile(rf"[-._/,:;'…–—&{GHOST}{EMOJI_RANGES}]+")
_LONGEST_CHUNK = 512
_MOST_REPEATED_EMOJI = 3
_HASTY_RUN = 16
_EMOJI_NAMES_A_POST = 32
_CHARACTERS_AN_EMOJI_NAME = 20


class Scanner:
    """Holds the state of one post."""

    def __init__(
        self,
        text: str,
        folded: str,
        words: PostWords,
        plain_words: Words,
        emoji_names: dict[str, str],
        is_term: Callable[[str], bool],
        stand_ins: bool,
    ) -> None:
        self._text = text
        self._folded = folded
        self._words = words
        self._reader = reader = words.reader
        self._vocabulary = reader.vocabulary
        self._plain_words = plain_words
        self._emoji_names = emoji_names
        self._closers = CLOSERS + _OTHER_CLOSERS if words.foreign else CLOSERS
        self._parts = _FOREIGN_PART if words.foreign and not words.english else _PART
        self._readings: dict[str, Reading | None] = {}
        self._tokens: list[Token] = []
        self._is_term = is_term
        self._stand_ins = stand_ins
        self._last_handle_end = 0
        self._names_left = _EMOJI_NAMES_A_POST + len(text) // _CHARACTERS_AN_EMOJI_NAME
        self._named: set[str] = set()
        self.left_out_emoji = False
        self.budget = Budget()
        self.names = NameReader(text, folded, reader, self.budget, is_term)

    def scan(self, already_read: Iterable[Token]) -> list[Token]:
        position = 0
        for token in already_read:
            self._scan_between(position, token.start)
            self._tokens.append(token)
            position = token.end
        self._scan_between(position, len(self._text))
        return self._tokens

    def read_as_name(self) -> list[Token]:
        """All but its emoji."""
        return [token for part in _NOT_EMOJI.finditer(self._folded) for token in self.names.read(*part.span(), in_link=False)]

    def _scan_between(self, first: int, last: int) -> None:
        text, tokens, plain_words = self._text, self._tokens, self._plain_words
        unchanged = text == self._folded
        for match in _CHUNK.finditer(self._folded, first, last):
            chunk = match[0]
            start, end = match.span()
            word = chunk.lower()
            if word not in plain_words:
                opened = chunk.lstrip(OPENERS)
                core = opened.rstrip(self._closers)
                start += len(chunk) - len(opened)
                end = start + len(core)
                chunk, word = core, core.lower()
            is_plain = word in plain_words or self._words.is_plain(word)
            if is_plain and (unchanged or len(word) == 1 or text[start:end].replace("’", "'") == chunk):
                tokens.append(Token(start, end, word))
            elif not chunk:
                if match[0] == "!":
                    tokens.append(Token(*match.span(), "!"))
            elif self.budget.exhausted:
                self._scan_hastily(start, end, chunk)
            else:
                self._scan_odd_chunk(start, end, match.start(), match.end())

    def _scan_hastily(self, start: int, end: int, chunk: str) -> None:
        found = self._reader.read_quickly(chunk)
        if found:
            self._tokens.append(Token(start, end, found.text, found.text, found.kind))
        elif not chunk.isascii() and EMOJI.search(chunk):
            self._name_emoji_hastily(start, end)

    def _name_emoji_hastily(self, start: int, end: int) -> None:
        """In short runs and with no second meanings, since a token for each of thousands is slow."""
        for first in range(start, end, _HASTY_RUN):
            run = self._folded[first : min(first + _HASTY_RUN, end)]
            named = "".join([self._name(each) if each in self._emoji_names else each for each in run])
            self._tokens.append(Token(first, first + len(run), "", named))

    def _name(self, emoji: str) -> str:
        """A name is about five tokens, so only so many are spelt out, or a post of emoji would cost ten times its length."""
        self._names_left -= 1
        if self._names_left < 0 and (emoji in self._named or not self._is_term(emoji)):
            self.left_out_emoji = True
            return " "
        self._named.add(emoji)
        return f" :{self._emoji_names[emoji]}: "

    def _scan_odd_chunk(self, start: int, end: int, outer_start: int, outer_end: int) -> None:
        core = self._folded[start:end]
        if len(core) > 2 and core[0] == core[-1] and core[0] in "*_|" and core.strip(core[0]):
            # Emphasis or a spoiler, not a mask.
            start += len(core) - len(core.lstrip(core[0]))
            core = core.strip(core[0]).rstrip(CLOSERS)
            outer_start, outer_end = start, end = start, start + len(core)
        if self._words.foreign and (unspaced := UNSPACED_CHARACTER.search(core)):
            # No space ends a link or a handle there, so the script does.
            address = core[: unspaced.start()]
            is_address = address.isascii() and self._scan_address(start, start + len(address), address)
            if is_address or self._parts is _FOREIGN_PART or core[0] == "@":
                self._scan_parts(start + is_address * len(address), end, readable=True)
                return
        elif (core.isascii() or not self._words.foreign or core[0] != "@") and self._scan_address(start, end, core):
            return
        if (len(core) <= _LONGEST_CHUNK or core.isalnum()) and _LETTER_OR_DIGIT.search(core) and not self._is_compound(core):
            hashtag = core[0] == "#" and core[1:].isalpha()
            # The last "!" of `naz!` and the "(" of `(unt` are letters, if nothing else makes a word.
            spans = [(start + hashtag, end)]
            if self._folded[end:outer_end].startswith("!") and self._vocabulary.zipf(core.lower()) < PLAIN_ZIPF:
                spans.append((start, end + 1))
            if self._folded[outer_start:start].endswith(("(", "<")) and end == outer_end:
                spans.append((start - 1, end))
            if any(self._add_reading(*span, doubtful=hashtag, watched_only=index > 0) for index, span in enumerate(spans)):
                return
        elif core and not core.strip("@$") and self._add_reading(start, end, watched_only=True):
            return
        if core.isalnum() or (len(core) == 1 and not EMOJI.match(core) and core != GHOST):
            self._tokens.append(Token(start, end, core.lower()))
        else:
            self._scan_parts(start, end, readable=not is_notation(core.lower()[:_LONGEST_CHUNK]) or "=" in core)

    def _is_compound(self, core: str) -> bool:
        """Words joined by punctuation or emoji, as in `well-known` and `love❤️you`, are not one masked word."""
        if core.isalpha():
            return False
        pieces = [piece for piece in _JOINERS.split(core.lower()) if piece]
        if GHOST in core and not EMOJI.search(core):
            return False
        if len(pieces) == 1:
            return pieces[0] != core.lower() and self._vocabulary.zipf(pieces[0]) >= 3.8 and len(pieces[0]) > 1
        return all(len(piece) >= 3 and self._vocabulary.zipf(piece) >= 3.5 for piece in pieces) or (
            all(len(piece) >= 2 and self._vocabulary.zipf(piece) >= 5 for piece in pieces)
        )

    def _scan_address(self, start: int, end: int, core: str) -> bool:
        """The words in a link or handle are read if they may matter. Most say nothing, and only blur the sentence around them."""
        if len(core) > _LONGEST_CHUNK and not _LINK.match(core):
            return False
        if handle := _HANDLE.fullmatch(core):
            if self._vocabulary.zipf(name := handle[1].lower()) >= 4 and self._vocabulary.watched.isdisjoint((name, f"a{name}")):
                self._leave_out(start, end, is_person=True)
                return True
            # `@ss` is a word with a symbol for its first letter. Most handles plainly are not, and are spared the guess.
            may_be_word = not core[1:].isalpha() or f"a{core[1:].lower()}" in self._vocabulary.watched
            spelt = self._read(start, end) if may_be_word else None
            if spelt and spelt.text in self._vocabulary.watched and len(spelt.text) == len(core):
                return False
        elif not (_LINK.fullmatch(core) or _ADDRESS.fullmatch(core) or _BARE_LINK.fullmatch(core)):
            return False
        tokens = self.names.read(start + handle.start(1) if handle else start, end, in_link=not handle)
        for token in tokens:
            if token.word in _ADDRESS_WORDS and self._folded[token.start - 1] != "_":
                token.word = token.replacement = ""
        words = {token.word for token in tokens}
        addresses_reader = len(words) > 4 and not words.isdisjoint(("you", "your", "yourself"))
        if addresses_reader or self.budget.exhausted or not self._vocabulary.watched.isdisjoint(words):
            self._tokens += [Token(start, start + 1, "", "")] * bool(handle) + tokens
        else:
            self._leave_out(start, end, is_person=bool(handle or _ADDRESS.fullmatch(core)))
        return True

    def _leave_out(self, start: int, end: int, is_person: bool) -> None:
        """A stand-in keeps the object of "I will hurt @ana", and tells of a link. The handles that open a reply need none."""
        stand_in = "http"
        if is_person:
            stand_in = "@" if _LETTER_OR_DIGIT.search(self._folded, self._last_handle_end, start) else ""
            self._last_handle_end = end
        self._tokens.append(Token(start, end, "", stand_in if self._stand_ins else ""))

    def _scan_parts(self, first: int, last: int, readable: bool) -> None:
        for part in self._parts.finditer(self._folded, first, last):
            start, end = part.span()
            if part.lastgroup == "emoji" and self.budget.exhausted:
                self._name_emoji_hastily(start, last)
                return
            if part.lastgroup == "emoji":
                self.budget.guesses_left -= len(self._tokens) % 4 == 0
                self._add_emoji(start, end)
            elif part.lastgroup == "unspaced":
                self._tokens.append(Token(start, end, part[0]))
            elif not part.lastgroup:
                self._tokens.append(Token(start, end, "", ""))
            elif self.budget.exhausted:
                self._scan_hastily(start, end, part[0])
            else:
                word = part[0].lower()
                plain = (word in self._plain_words or self._words.is_plain(word)) and self._text[start:end] == part[0]
                self.budget.guesses_left -= len(self._tokens) % 8 == 0
                if plain or not readable or not self._add_reading(start, end):
                    visible = part[0].replace(GHOST, "")
                    self._tokens.append(Token(start, end, visible.lower(), visible if GHOST in word else None))

    def _add_emoji(self, start: int, end: int) -> None:
        tokens = self._tokens
        emoji = self._folded[start:end].replace(GHOST, "")
        if emoji not in self._emoji_names:
            # Separate emoji, with a skin tone or a variation selector between them.
            if len(emoji) > 1:
                starts = [match.start() for match in EMOJI.finditer(self._folded, start, end)]
                for piece_start, piece_end in zip(starts, [*starts[1:], end], strict=True):
                    self._add_emoji(piece_start, piece_end)
            else:
                tokens.append(Token(start, end, "", " "))
        elif len(tokens) >= _MOST_REPEATED_EMOJI and tokens[-1].word == tokens[-2].word == tokens[-3].word == emoji:
            tokens[-1].end = end
        else:
            tokens.append(Token(start, end, emoji, self._name(emoji)))

    def _read(self, start: int, end: int) -> Reading | None:
        typed = self._text[start:end]
        if typed not in self._readings:
            self.budget.spend(end - start)
            self._readings[typed] = self._words.read(typed, self._folded[start:end])
        return self._readings[typed]

    def _add_reading(self, start: int, end: int, doubtful: bool = False, watched_only: bool = False) -> bool:
        found = self._read(start, end)
        if not found or (watched_only and found.text not in self._vocabulary.watched):
            return False
        typed = self._folded[start:end]
        if _NO_WORD.fullmatch(typed):
            return False
        if _MAYBE_MODEL_NUMBER.fullmatch(typed):
            self._tokens.append(Token(start, end, found.text, None, found.kind, doubtful=True))
        else:
            # `maxwidth=3` names something in code.
            doubtful = doubtful or found.doubtful or self._folded.startswith("=", end)
            self._tokens.append(Token(start, end, found.text, found.text, found.kind, doubtful))
        return True
