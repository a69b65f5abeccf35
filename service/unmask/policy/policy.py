"""Policies: a community's rules, checked against a model and ready to apply."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

from unmask.errors import InputError
from unmask.policy.file import DEFAULT_POLICY, Action, PolicyFile, Rules, ThresholdRule, Thresholds
from unmask.policy.phrases import BlockedTerms, blanked, phrase_pattern
from unmask.reading.languages.detector import ANY_LANGUAGE
from unmask.reading.languages.scripts import WORD
from unmask.reading.lexicon import WATCH, Lexicon, Term, parse_term
from unmask.reading.personal_data import Kind, find_personal_data
from unmask.reading.reader import Post, PostReader
from unmask.reading.unwrap.formats import PostFormat, unwrap
from unmask.records import column_name
from unmask.scoring.attributes import ATTRIBUTES, AttributeScorer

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
    allowed_phrases: tuple[re.Pattern[str], ...] = ()
    blocked_terms: tuple[BlockedTerms, ...] = ()
    """Each of these two has the top of the file's, which all policies share, and then this policy's own."""
    unreadable: Action = "allow"
    personal_data: dict[Kind, Action] = field(default_factory=dict)
    attribute_labels: dict[str, tuple[str, ...]] = field(default_factory=dict)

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
        visible = unwrap(text, post_format)
        if self.allowed_phrases:
            visible = replace(visible, text=blanked(visible.text, self.allowed_phrases))
        post = self.reader.read_visible(text, visible, self.reader.settings.sentences_too, post_format == "username", languages)
        post.personal_data = find_personal_data(visible.text)
        return post


def policies_of(file: PolicyFile, default: Policy) -> dict[str, Policy]:
    """`default` is the model's own."""
    if DEFAULT_POLICY in file.policies:
        raise InputError(f"policies.{DEFAULT_POLICY}: the default policy's keys go at the top of the file")
    top = _amended(default, file, "")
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
    # The words of blocked terms become watch words, so that reveal finds them under a disguise.
    watched = _watch_words(rules.block_terms, base.reader.settings.languages)
    reader = base.reader.extended(Lexicon.of([*_terms(rules, prefix), *watched]))
    return replace(
        base,
        thresholds=thresholds,
        side_thresholds=side_thresholds,
        ignore=frozenset(labels("ignore", rules.ignore)) if "ignore" in rules.model_fields_set else base.ignore,
        reader=reader,
        allowed_phrases=base.allowed_phrases + ((phrase_pattern(rules.allow_phrases),) if rules.allow_phrases else ()),
        blocked_terms=base.blocked_terms + ((BlockedTerms(rules.block_terms, reader.revealer),) if rules.block_terms else ()),
        unreadable=rules.unreadable if "unreadable" in rules.model_fields_set else base.unreadable,
        personal_data=base.personal_data | rules.personal_data,
        attribute_labels=base.attribute_labels | mapped,
    )


def _watch_words(terms: Iterable[str], languages: Sequence[str]) -> Iterator[Term]:
    for term in map(str.lower, terms):
        yield from (Term(word, "", WATCH) for word in re.findall(r"\b[a-z]{3,}\b", term))
        words = WORD.findall(term) if languages else ()
        yield from (Term(word, "", WATCH, language=ANY_LANGUAGE) for word in words if len(word) > 1 + word.isascii())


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
