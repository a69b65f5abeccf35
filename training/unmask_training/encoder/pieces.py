"""Chooses the tokens that an English WordPiece vocabulary needs for other languages."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers

from unmask.errors import InputError
from unmask.reading.languages.detector import ENGLISH
from unmask.reading.languages.scripts import HAN, KANA, LATIN, OPTIONAL_MARKS, SCRIPT_BY_LANGUAGE
from unmask_training.data.language_tables import frequencies

CONTINUES = "##"

# BERT's own drops the vowel signs of Hindi and the voicing marks of Japanese, and sets each Chinese character apart.
NORMALIZER = normalizers.Sequence(
    [
        normalizers.BertNormalizer(handle_chinese_chars=False, strip_accents=False),
        normalizers.NFD(),
        normalizers.Replace(Regex(OPTIONAL_MARKS), ""),
    ]
)
_UNSPACED = re.compile(f"[{HAN}{KANA}\u3099\u309a]+")
_WORD_START = "▁"
_LISTED_WORDS = 25_000
_LEAST_USES_OF_A_WHOLE_WORD = 10
# Their pieces are no use to any other language, and a word falls into many.
_WEIGHT_BY_LANGUAGE = {"zh": 3.0, "ko": 1.5, "ru": 1.5, "ar": 1.5, "cs": 0.6, "sv": 0.6, "ar-Latn": 0.1, "hi-Latn": 0.4}
# A new piece cuts up English words anew, and the encoder has learnt those as they were.
_LEAST_FOREIGN_LEAD = 8
_WATCH_WORD_SHARE = 2e-5
_ROUNDS = 3


def new_tokens(
    tokenizer: Tokenizer,
    multilingual: Tokenizer,
    texts_by_language: Mapping[str, Sequence[str]],
    needed: Iterable[str],
    watch_words: Iterable[str],
    count: int,
) -> list[str]:
    """The `needed` words, the letters, and then the multilingual tokenizer's pieces that those languages use the most."""
    if json.loads(tokenizer.to_str())["model"]["type"] != "WordPiece":
        raise InputError("only a WordPiece vocabulary can be extended: remove [vocabulary], or start from a BERT encoder")
    shares: defaultdict[str, float] = defaultdict(float)
    letters: Counter[str] = Counter()
    for language, texts in texts_by_language.items():
        for piece, share in _piece_shares(language, texts, multilingual).items():
            shares[piece] += share * _WEIGHT_BY_LANGUAGE.get(language, 1)
            letters.update(piece.removeprefix(CONTINUES))
    first = [NORMALIZER.normalize_str(word) for word in needed]
    first = [word for word in first if len(pre_tokenizers.BertPreTokenizer().pre_tokenize_str(word)) == 1]
    for word in first:
        shares[word] += _WATCH_WORD_SHARE
    letters.update("".join(first))
    first += [form for each in letters for form in ((each,) if _UNSPACED.match(each) else (each, CONTINUES + each))]
    known = tokenizer.get_vocab()
    ranked = [token for token in dict.fromkeys([*first, *sorted(shares, key=lambda piece: -shares[piece])]) if token not in known]
    english = frequencies(ENGLISH) | {word: max(frequencies(ENGLISH).get(word, 0), _WATCH_WORD_SHARE) for word in watch_words}
    english = {word: share for word, share in english.items() if word not in known and word.isascii()}
    for _ in range(_ROUNDS):
        trial = extended(tokenizer, [token for token in ranked[:count] if token.isascii()])
        taken: defaultdict[str, float] = defaultdict(float)
        for share, encoding in zip(english.values(), trial.encode_batch(list(english)), strict=True):
            for token in set(encoding.tokens):
                taken[token] += share
        ranked = [token for token in ranked if shares[token] >= _LEAST_FOREIGN_LEAD * taken[token]]
    return ranked[:count]


def extended(tokenizer: Tokenizer, tokens: Sequence[str]) -> Tokenizer:
    """Words of Chinese and Japanese become added tokens, which are found anywhere in a run of text, the longest first."""
    stored = json.loads(tokenizer.to_str())
    vocabulary = stored["model"]["vocab"]
    vocabulary |= {token: len(vocabulary) + index for index, token in enumerate(tokens)}
    wider = Tokenizer.from_str(json.dumps(stored))
    wider.normalizer = NORMALIZER
    wider.no_padding()
    wider.no_truncation()
    wider.add_tokens([AddedToken(token, normalized=True) for token in vocabulary if _UNSPACED.fullmatch(token)])
    return wider


def _piece_shares(language: str, texts: Sequence[str], multilingual: Tokenizer) -> dict[str, float]:
    """Half from wordfreq's list, and half from the posts."""
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    used = Counter(word for text in texts for word, _ in split(text.lower()))
    total = max(used.total(), 50_000)
    words = dict(islice(frequencies(language).items(), _LISTED_WORDS))
    words |= {word: words.get(word, 0) + uses / total for word, uses in used.items()}
    in_script = re.compile(f"[{SCRIPT_BY_LANGUAGE.get(language, LATIN)}\u3099\u309a]+").fullmatch
    shares: defaultdict[str, float] = defaultdict(float)
    for (word, share), encoding in zip(
        words.items(), multilingual.encode_batch(list(words), add_special_tokens=False), strict=True
    ):
        is_whole = used[word] >= _LEAST_USES_OF_A_WHOLE_WORD or (language == "zh" and word in frequencies(language))
        pieces = [_WORD_START + word] if is_whole and len(word) <= 12 else encoding.tokens
        for before, piece in zip([_WORD_START, *pieces], pieces, strict=False):
            if in_script(plain := NORMALIZER.normalize_str(piece.removeprefix(_WORD_START))):
                stands_alone = piece.startswith(_WORD_START) or before == _WORD_START or _UNSPACED.match(plain)
                shares[plain if stands_alone else CONTINUES + plain] += share
    return shares
