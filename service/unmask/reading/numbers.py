"""Finds phone and card numbers, with digits that may be spelt out or typed as letters."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from stdnum import luhn

NumberKind = Literal["phone", "card"]

_NAMES = "zero one two three four five six seven eight nine".split()
_AS_DIGIT = {name: str(digit) for digit, name in enumerate(_NAMES)} | {"oh": "0", "o": "0", "i": "1", "l": "1"}
_REPEATS = {"": 1, "double": 2, "triple": 3}
_DIGIT = re.compile(rf"(?:(double|triple) )?({'|'.join(_NAMES)}|oh|[\doil])", re.IGNORECASE)
# Digits may touch the words around them, and letters that stand for digits may not.
_GROUP = re.compile(rf"(?<![a-z])(?:{_DIGIT.pattern}){{1,40}}+(?![a-z])|\d++", re.IGNORECASE)
_GAP = re.compile(r"[ ().,/_*~|-]{1,3}| (?:dash|dot) ", re.IGNORECASE)
_OPENING = re.compile(r"(?:\+ ?|\bplus )?\(?$|\(\+$", re.IGNORECASE)
_AMOUNT_OR_RANGE = re.compile(r"\d,\d|^\d+\.\d+$|^\d{4}-\d{4}$")
_CARD = re.compile(r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")
_TALK_OF_PHONES = re.compile(
    r"\b(?:call|text|txt|sms|phone|tel\b|mobile|cell\b|whatsapp|signal|telegram|ring\b|dial|fax|hmu|(?:my|his|her|their) number)",
    re.IGNORECASE,
)
_TALK_OF_OTHER_NUMBERS = re.compile(
    r"(?:\b(?:order|invoice|isbn|ean|upc|imei|tracking|parcel|ticket|ref|reference|serial|sku|id|case|part|item|model|code|build|"
    r"version|timestamp|epoch|seed|scores?|confirmation|booking|receipt|transaction|barcode)\b[^.!?,]{0,20}|[$£€#=]|\w[/_-])$",
    re.IGNORECASE,
)
# A number with no country code is tried as each of these writes its own.
_REGIONS = ("US", "GB", "AU", "IN", "FR", "DE", "ES", "BR", "NL", "IE", "NZ", "JP")
_LEAST_DIGITS, _MOST_DIGITS, _MOST_PHONE_DIGITS = 8, 19, 15
_LONGEST_CONTEXT = 40
_MOST_GROUPS_IN_A_LIST = 5


class _Group(NamedTuple):
    start: int
    end: int
    digits: str


def numbers_in(text: str) -> Iterator[tuple[int, int, NumberKind]]:
    for run in _runs(text):
        if found := _number(text, run, whole=True):
            yield found
            continue
        # One number may stand right beside another.
        first = 0
        while first < len(run):
            stretches = (run[first:last] for last in range(min(len(run), first + _MOST_GROUPS_IN_A_LIST), first, -1))
            found = next(filter(None, (_number(text, stretch, whole=False) for stretch in stretches)), None)
            yield from [found] if found else []
            first += sum(group.end <= found[1] for group in run[first : first + _MOST_GROUPS_IN_A_LIST]) if found else 1


def _runs(text: str) -> list[list[_Group]]:
    runs: list[list[_Group]] = []
    for found in _GROUP.finditer(text):
        typed, continues = found[0].lower(), bool(runs and _GAP.fullmatch(text, runs[-1][-1].end, found.start()))
        # "I" and "lol" are words, unless they go on from digits.
        if not typed.strip("oil") and not (continues and len(typed) >= 3 and typed not in ("lol", "oil", "ill", "lil")):
            continue
        digits = "".join(_AS_DIGIT.get(digit, digit) * _REPEATS[times] for times, digit in _DIGIT.findall(typed))
        runs += [] if continues else [[]]
        runs[-1].append(_Group(found.start(), found.end(), digits))
    return [run for run in runs if sum(len(group.digits) for group in run) >= _LEAST_DIGITS]


def _number(text: str, groups: list[_Group], whole: bool) -> tuple[int, int, NumberKind] | None:
    shape = tuple(len(group.digits) for group in groups)
    if not _LEAST_DIGITS <= sum(shape) <= _MOST_DIGITS:
        return None
    digits, start, end = "".join(group.digits for group in groups), groups[0].start, groups[-1].end
    opening = _OPENING.search(text, max(0, start - 6), start)
    start = opening.start() if opening else start
    start += text[start] == "(" and ")" not in text[start:end]
    typed, before = text[start:end], text[max(0, start - _LONGEST_CONTEXT) : start]
    is_counting = digits in "01234567891011"
    spelt_out = whole and not is_counting and (typed.count(" ") == len(digits) - 1 or sum(map(str.isalpha, typed)) > 5)
    expected = whole and bool(_TALK_OF_PHONES.search(before))
    in_a_code = before[-1:].isalnum() or text[end : end + 1].isalnum() or (not whole and text[end : end + 1] not in " \n,)/.")
    if (in_a_code and not expected) or (_TALK_OF_OTHER_NUMBERS.search(before) and not _TALK_OF_PHONES.search(before[-16:])):
        return None
    if _CARD.fullmatch(digits) and (spelt_out or min(shape[:-1], default=4) >= 4) and luhn.is_valid(digits):
        return start, end, "card"
    if len(digits) > _MOST_PHONE_DIGITS or _AMOUNT_OR_RANGE.search(typed) or (max(shape) < 3 and not whole):
        return None
    prefix = "+" if typed.lstrip("(").lower().startswith(("+", "plus")) else ""
    return (start, end, "phone") if _is_phone(prefix + digits, shape, spelt_out, expected) else None


def _is_phone(digits: str, shape: tuple[int, ...], spelt_out: bool, expected: bool) -> bool:
    """Most runs of ten digits are valid somewhere, so one must also be grouped as there, or be spoken of as a phone's."""
    import phonenumbers

    international = digits.startswith(("+", "00"))
    for region in _REGIONS[:1] if international else _regions_with(shape, digits[0] == "0", expected or spelt_out):
        try:
            number = phonenumbers.parse(f"+{digits.lstrip('+0')}" if international else digits, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
            continue
        # A range that is new, or kept for fiction, is possible and not valid.
        sure = expected or spelt_out or digits[0] == "+" or (len(shape) > 1 and (digits[0] == "0" or shape[-3:] == (3, 3, 4)))
        if (sure and (expected or region != "US" or digits.removeprefix("1")[0] != "1")) or phonenumbers.is_valid_number(number):
            return True
    return False


@lru_cache(maxsize=1024)
def _regions_with(shape: tuple[int, ...], leading_zero: bool, any_grouping: bool) -> list[str]:
    """Those that write a number with this many digits, in these groups."""
    import phonenumbers

    regions = []
    for region in _REGIONS if any_grouping or len(shape) > 1 else _REGIONS[:2]:
        for kind in (phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE):
            example = phonenumbers.example_number_for_type(region, kind)
            assert example
            groups = re.findall(r"\d+", phonenumbers.format_number(example, phonenumbers.PhoneNumberFormat.NATIONAL))
            usual = tuple(map(len, groups))
            grouped = any_grouping or len(shape) == 1 or shape[-len(usual) :] == usual or (leading_zero and min(shape) >= 3)
            if grouped and sum(shape) - sum(usual) in (0, region == "US") and leading_zero == (groups[0][0] == "0"):
                regions.append(region)
    return list(dict.fromkeys(regions))
