"""Finds e-mail addresses, phone and card numbers, IBANs and IP addresses, also under a disguise."""

import ipaddress
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from unmask.reading.numbers import numbers_in

Kind = Literal["email", "phone", "card", "iban", "ip"]


class Find(NamedTuple):
    start: int
    end: int
    kind: Kind


# Nearly every post has neither, and is spared the searches.
_NUMBER_WORD = r"(?:zero|one|two|three|four|five|six|seven|eight|nine|oh|double)"
_MAY_HOLD_NUMBER = re.compile(r"\d(?:\D{0,8}+\d){3}|::|\dlll")
_MAY_SPELL_NUMBER = re.compile(rf"{_NUMBER_WORD}\W{{0,3}}(?:\d|{_NUMBER_WORD})")
_MAY_HOLD_EMAIL = re.compile(r"(?:@(?<=\S@)|@ |at(?<=[^a-z]at)[^a-z])[^.]{0,80}?(?:\.\]? ?[a-z]|d[o0]t|\.[)}>])")
_LONGEST_CONTEXT = 40
_SHORTEST_IBAN = 15

_AT = r"(?P<at>@| ?[(\[{<] ?(?:at|@) ?[)\]}>] ?| @ ?|@ |[-_]at[-_]| at )"
_DOT = r"(?:\.| ?[(\[{<] ?(?:dot|\.) ?[)\]}>] ?| d[o0]t | \. |[-_]dot[-_])"
_EMAIL = re.compile(
    rf"(?<![\w.+@%!-])(?P<local>[\w+%'-]{{1,64}}(?:{_DOT}[\w+'-]{{1,64}}){{0,3}}?){_AT}"
    rf"(?P<domain>(?:[a-z0-9][a-z0-9-]{{0,62}}{_DOT}){{1,4}}(?P<top>[a-z]{{2,24}}))(?![\w@]|:[a-z~/])",
    re.IGNORECASE,
)
_SPACED_EMAIL = re.compile(r"(?<!\S)(?:[\w.] ){2,40}@ (?:[\w-] ){2,40}\.(?: [a-z]\b){2,3}", re.IGNORECASE)
_USUAL_TOP_DOMAINS = frozenset("com org net edu gov io co uk de fr es it nl ca au in ru br jp ch se pl nz ie eu info".split())
_FILE_ENDINGS = frozenset("png jpg jpeg gif svg webp js css html py txt".split())
_MAIL_HOST = re.compile(r"gmail|hotmail|outlook|yahoo|proton|icloud|aol\b|gmx", re.IGNORECASE)
_TALK_OF_MAIL = re.compile(r"(?:mail|contact|reach|write|address|message)\b.{0,20}$", re.IGNORECASE)
# "Look at example dot com" names a site.
_NO_ONES_NAME = re.compile(
    r"me|us|him|her|them|you|it|is|are|was|were|be|am|here|there|over|out|up|now|more|online|live|look|looks|work|works|shop|"
    r"one|this|that|site|page|website|available|found|sold|bought|account|back|job|good|bad|great|best|\w{3,}(?:ed|ing)",
    re.IGNORECASE,
)
_IBAN = re.compile(r"\b(?=([A-Z]{2}\d{2}(?: ?[A-Z\d]{4}|-[A-Z\d]{4}){2}(?:[ -]?[A-Z\d]){3,22}))", re.IGNORECASE)
_IPV4 = re.compile(rf"(?<![\w.-])\d{{1,3}}(?:{_DOT}\d{{1,3}}){{3}}(?!\w|\.\d|-[a-z])", re.IGNORECASE)
_IPV6 = re.compile(r"(?<![\w:])(?:[\da-f]{0,4}:){2,7}(?:[\da-f]{1,4}|(?<=::))(?![\w:])", re.IGNORECASE)
_TALK_OF_VERSIONS = re.compile(
    r"(?:\b(?:v|ver|version|build|release|firmware|update[ds]?|upgraded?|patch|driver|section|clause)\b\D{0,16}|==|@)$", re.I
)
_TALK_OF_NETWORKS = re.compile(r"\b(?:ip|ips|ipv4|address|dns|server|host|ping|router)\b", re.IGNORECASE)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_DASHES = dict.fromkeys("‐‑‒–—−", "-")


def find_personal_data(text: str) -> list[Find]:
    """In order, and with no overlap."""
    # Without what takes no room, such as a keycap's frame, and with full-width and styled characters made plain.
    kept: Sequence[int] = range(len(text))
    plain = text
    if not text.isascii():
        if roomless := {each for each in set(text) if unicodedata.category(each) in ("Cf", "Mn", "Me")}:
            kept = [at for at, each in enumerate(text) if each not in roomless]
            plain = "".join([text[at] for at in kept])
        plain = _NOT_ASCII.sub(_plain_character, plain)
    lower = plain.lower()
    emails = _emails(plain) if _MAY_HOLD_EMAIL.search(lower) else ()
    has_digits = _MAY_HOLD_NUMBER.search(lower) or _MAY_SPELL_NUMBER.search(lower)
    numbers = (*_ibans(plain), *_ip_addresses(plain), *numbers_in(plain)) if has_digits else ()
    if not (emails or numbers):
        return []
    found: list[Find] = []
    taken = bytearray(len(plain))
    for start, end, kind in (*emails, *numbers):
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            found.append(Find(kept[start], kept[end] if end < len(kept) else len(text), kind))
    return sorted(found)


def _plain_character(found: re.Match[str]) -> str:
    plain = str(unicodedata.digit(found[0], "")) or unicodedata.normalize("NFKC", found[0])
    return _DASHES.get(plain, plain) if len(plain) == 1 else found[0]


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - _LONGEST_CONTEXT) : found.start()]


def _emails(text: str) -> Iterator[Find]:
    for found in _EMAIL.finditer(text):
        top, as_typed = found["top"].lower(), found["at"] == "@" and re.fullmatch(r"[\w.-]+", found["domain"])
        if (found["domain"][0].isdigit() and found["domain"][:3].count(".")) or _before(found).endswith("://"):
            continue  # "react@19.0.0-rc.next" and "ssh://git@example.org"
        if top in _FILE_ENDINGS if as_typed else top not in _USUAL_TOP_DOMAINS:
            continue
        if found["at"].lower() in (" at ", " @ ", " @"):
            spelt = not re.fullmatch(r"[\w.-]+", found["domain"]) or found["at"] == " @ "
            likely = spelt or _MAIL_HOST.match(found["domain"]) or _TALK_OF_MAIL.search(_before(found))
            if not likely or _NO_ONES_NAME.fullmatch(found["local"]):
                continue
        yield Find(found.start() + (found[0][0] == "'"), found.end(), "email")
    yield from (Find(found.start(), found.end(), "email") for found in _SPACED_EMAIL.finditer(text))


def _ibans(text: str) -> Iterator[Find]:
    for opening in _IBAN.finditer(text):
        from stdnum import iban

        # The match may run on into the next words.
        start = opening.start()
        ends = [start + word.end() for word in re.finditer(r"\w+", opening[1]) if word.end() >= _SHORTEST_IBAN]
        yield from (Find(start, end, "iban") for end in ends if iban.is_valid(text[start:end], check_country=False))


def _ip_addresses(text: str) -> Iterator[Find]:
    for found in (*_IPV4.finditer(text), *(_IPV6.finditer(text) if text.count(":") >= 2 else ())):
        try:
            address = ipaddress.ip_address(found[0] if ":" in found[0] else ".".join(re.findall(r"\d+", found[0])))
        except ValueError:
            continue
        like_a_version = _TALK_OF_VERSIONS.search(_before(found)) or (address.version == 4 and max(address.packed) < 20)
        like_code = address.version == 6 and (len(found[0]) < 8 or not any(map(str.isdigit, found[0])))
        nobodys = address.is_loopback or address.is_unspecified or found[0].startswith("255.")
        if not (nobodys or like_code) and (not like_a_version or _TALK_OF_NETWORKS.search(_before(found)[-16:])):
            yield Find(found.start(), found.end(), "ip")
