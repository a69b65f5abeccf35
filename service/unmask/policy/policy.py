"""Policies: a community's rules, checked against a model and ready to apply."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain

from unmask.errors import InputError
from unmask.policy.allowed import blanked, is_menacing
from unmask.policy.digest import digest_of
from unmask.policy.file import DEFAULT_POLICY, Action, PolicyFile, Rules, ThresholdRule, Thresholds
from unmask.policy.phrases import Phrase, PhraseFinder
from unmask.policy.terms import Terms, parse_phrase, watch_words
from unmask.reading.lexicon import Lexicon, Term, parse_term
from unmask.reading.personal_data import Kind, find_personal_data
from unmask.reading.reader import Post, PostReader
from unmask.reading.unwrap.formats import PostFormat, unwrap
from unmask.records import column_name
from unmask.scoring.attributes import ATTRIBUTES, AttributeScorer

SIDE_THRESHOLD = 0.5
"""From here on, a category that is never a label is taken to be held."""

_OWN_ATTRIBUTE = re.compile("[A-Z][A-Z0-9_]*")


@dataclass(frozen=True)
class Policy:
    name: str
    labels: tuple[str, ...]
    """The model's."""
    thresholds: dict[str, Thresholds]
    """By harmful label, in the order of `labels`."""
    reader: PostReader
    trained_categories: tuple[str, ...] = ()
    side_thresholds: dict[str, Thresholds] = field(default_factory=dict)
    """Of the categories that are never a label, such as spam. They count only if they are here."""
    ignore: frozenset[str] = frozenset()
    allowed_phrases: tuple[PhraseFinder, ...] = ()
    terms: tuple[tuple[Action, Terms], ...] = ()
    """Each of these two has the top of the file's, which all policies share, and then this policy's own."""
    unreadable: Action = "allow"
    personal_data: dict[Kind, Action] = field(default_factory=dict)
    attribute_labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    model_thresholds: dict[str, Thresholds] = field(default_factory=dict)
    words_digest: str = ""
    """Of all its phrases, terms and lexicon entries."""

    @cached_property
    def digest(self) -> str:
        """Of all that it says, and not of its name, its file's comments or the other policies."""
        actions = (self.thresholds, self.side_thresholds, self.ignore, self.unreadable, self.personal_data)
        return digest_of(*actions, self.attribute_labels, self.words_digest)

    @cached_property
    def is_stricter(self) -> bool:
        """It flags at scores below those for which the model's early exits were fitted."""
        own = {name: each.review for name, each in self.model_thresholds.items()}
        return any(each.review < own.get(name, SIDE_THRESHOLD) for name, each in self.counted_thresholds.items())

    @cached_property
    def counted(self) -> list[str]:
        """The labels that count towards an action."""
        return [label for label in self.thresholds if label not in self.ignore]

    @cached_property
    def counted_thresholds(self) -> dict[str, Thresholds]:
        return {name: each for name, each in (self.thresholds | self.side_thresholds).items() if name not in self.ignore}

    @cached_property
    def categories(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.thresholds, *self.trained_categories]))

    @cached_property
    def attribute_scorer(self) -> AttributeScorer:
        return AttributeScorer(self.categories, bool(self.trained_categories), self.attribute_labels, self.ignore)

    def read(self, text: str, post_format: PostFormat = "plain", languages: Sequence[str] = ()) -> Post:
        """With this policy's terms, and without its allowed phrases."""
        whole, reader, is_name = unwrap(text, post_format), self.reader, post_format == "username"
        rest = replace(whole, text=blanked(whole.text, self.allowed_phrases)) if self.allowed_phrases else whole
        post = reader.read_visible(text, rest, reader.settings.sentences_too, is_name, languages)
        if rest.text != whole.text and is_menacing(post, reader.revealer):
            excused, post = post, reader.read_visible(text, whole, reader.settings.sentences_too, is_name, languages)
            post.for_rules = excused
        post.personal_data = find_personal_data(rest.text)
        return post


def policies_of(file: PolicyFile, default: Policy) -> dict[str, Policy]:
    """`default` is the model's own."""
    if DEFAULT_POLICY in file.policies:
        raise InputError(f"policies.{DEFAULT_POLICY}: the default policy's keys go at the top of the file")
    top = _amended(replace(default, model_thresholds=default.thresholds), file, "")
    named = (_amended(replace(top, name=name), rules, f"policies.{name}.") for name, rules in file.policies.items())
    return {policy.name: policy for policy in (top, *named)}


def _amended(base: Policy, rules: Rules, prefix: str) -> Policy:
    """Phrases and terms add up, so that a raid's terms at the top reach every community. Other keys replace."""
    spellings = {column_name(label): label for label in base.categories}

    def labels(key: str, typed: Iterable[str]) -> Iterator[str]:
        for label in typed:
            if column_name(label) not in spellings:
                known = ", ".join(base.categories)
                raise InputError(f"{prefix}{key}: {label!r} is not one of the model's harmful labels ({known})")
            yield spellings[column_name(label)]

    thresholds, side_thresholds = dict(base.thresholds), dict(base.side_thresholds)
    for label, rule in zip(labels("thresholds", rules.thresholds), rules.thresholds.values(), strict=True):
        table = thresholds if label in thresholds else side_thresholds
        table[label] = _thresholds(table.get(label), rule, f"{prefix}thresholds.{label}")
    for name in sorted(rules.attributes.keys() - ATTRIBUTES):
        # One that is nearly a known name is likelier a slip than a name of the user's own.
        if not _OWN_ATTRIBUTE.fullmatch(name) or get_close_matches(name, ATTRIBUTES, cutoff=0.9):
            raise InputError(f"{prefix}attributes.{name}: not one of {', '.join(ATTRIBUTES)}, nor a new name in capitals")
    mapped = {name: tuple(labels(f"attributes.{name}", of)) for name, of in rules.attributes.items()}
    typed: dict[Action, tuple[str, ...]] = {"block": rules.block_terms, "review": rules.review_terms}
    phrases = {action: [parse_phrase(term, base.reader.revealer) for term in terms] for action, terms in typed.items() if terms}
    watched = watch_words(chain.from_iterable(phrases.values()), base.reader.settings.languages)
    reader = base.reader.extended(Lexicon.of([*_terms(rules, prefix), *watched]))
    words = [sorted({*rules.allow_phrases}), *(sorted({*terms}) for terms in typed.values()), list(_terms(rules, prefix))]
    return replace(
        base,
        thresholds=thresholds,
        side_thresholds=side_thresholds,
        ignore=frozenset(labels("ignore", rules.ignore)) if "ignore" in rules.model_fields_set else base.ignore,
        reader=reader,
        allowed_phrases=base.allowed_phrases + (PhraseFinder(map(Phrase, rules.allow_phrases)),) * bool(rules.allow_phrases),
        terms=base.terms + tuple((action, Terms(each, reader.revealer)) for action, each in phrases.items()),
        words_digest=digest_of(base.words_digest, words) if any(words) else base.words_digest,
        unreadable=rules.unreadable if "unreadable" in rules.model_fields_set else base.unreadable,
        personal_data=base.personal_data | rules.personal_data,
        attribute_labels=base.attribute_labels | mapped,
    )


def _thresholds(base: Thresholds | None, rule: ThresholdRule, key: str) -> Thresholds:
    if not base:
        lowest = rule.block if rule.review is None else rule.review
        if lowest is None or lowest == "never":
            raise InputError(f"{key}: the model has no thresholds of its own for it; set review or block")
        base = Thresholds(review=lowest, block=None)
    review = base.review if rule.review is None else rule.review
    block = base.block if rule.block is None else None if rule.block == "never" else rule.block
    if block is not None and block < review:
        raise InputError(f"{key}: block ({block}) is below review ({review}); set both")
    return Thresholds(review=review, block=block)


def _terms(rules: Rules, prefix: str) -> Iterator[Term]:
    for index, entry in enumerate(rules.lexicon):
        try:
            yield parse_term(entry.model_dump())
        except ValueError as error:
            raise InputError(f"{prefix}lexicon.{index}: {error}") from error
