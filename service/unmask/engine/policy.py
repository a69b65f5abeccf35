"""Policies: a community's rules, checked against a model and ready to apply."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from unmask.engine.attributes import ATTRIBUTES
from unmask.engine.policy_file import DEFAULT_POLICY, Action, PolicyFile, Rules, ThresholdRule
from unmask.errors import InputError
from unmask.model.manifest import Manifest, Thresholds
from unmask.records import column_name
from unmask.text.lexicon import WATCH, Lexicon, Term, parse_term


@dataclass(frozen=True)
class Policy:
    name: str
    thresholds: dict[str, Thresholds]
    """By harmful label."""
    ignore: frozenset[str] = frozenset()
    allow_phrases: tuple[str, ...] = ()
    block_terms: tuple[str, ...] = ()
    terms: tuple[Term, ...] = ()
    unreadable: Action = "allow"
    attributes: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def lexicon(self) -> Lexicon:
        """With the words of blocked terms as watch words, so that reveal finds them under a disguise."""
        words = (word for term in self.block_terms for word in re.findall(r"\b[a-z]{3,}\b", term.lower()))
        return Lexicon.of([*self.terms, *(Term(word, "", WATCH) for word in words)])


def policies_of(file: PolicyFile | None, manifest: Manifest) -> dict[str, Policy]:
    default = Policy(DEFAULT_POLICY, manifest.thresholds)
    if not file:
        return {DEFAULT_POLICY: default}
    if DEFAULT_POLICY in file.policies:
        raise InputError(f"policies.{DEFAULT_POLICY}: the default policy's keys go at the top of the file")
    default = _amended(default, file, manifest, "")
    named = {
        name: _amended(replace(default, name=name), rules, manifest, f"policies.{name}.") for name, rules in file.policies.items()
    }
    return {DEFAULT_POLICY: default, **named}


def _amended(base: Policy, rules: Rules, manifest: Manifest, prefix: str) -> Policy:
    """Phrases and terms add up, so that a raid's terms at the top reach every community. Other keys replace."""
    spellings = {column_name(label): label for label in manifest.harmful_labels}

    def labels(key: str, typed: Iterable[str]) -> Iterator[str]:
        for label in typed:
            if column_name(label) not in spellings:
                known = ", ".join(manifest.harmful_labels)
                raise InputError(f"{prefix}{key}: {label!r} is not one of the model's harmful labels ({known})")
            yield spellings[column_name(label)]

    thresholds = dict(base.thresholds)
    for label, rule in zip(labels("thresholds", rules.thresholds), rules.thresholds.values(), strict=True):
        thresholds[label] = _thresholds(thresholds[label], rule, f"{prefix}thresholds.{label}")
    if unknown := sorted(rules.attributes.keys() - ATTRIBUTES):
        raise InputError(f"{prefix}attributes.{unknown[0]}: not one of {', '.join(ATTRIBUTES)}")
    return Policy(
        name=base.name,
        thresholds=thresholds,
        ignore=frozenset(labels("ignore", rules.ignore)) if "ignore" in rules.model_fields_set else base.ignore,
        allow_phrases=base.allow_phrases + rules.allow_phrases,
        block_terms=base.block_terms + rules.block_terms,
        terms=base.terms + tuple(_terms(rules, prefix)),
        unreadable=rules.unreadable if "unreadable" in rules.model_fields_set else base.unreadable,
        attributes=base.attributes | {name: tuple(labels(f"attributes.{name}", of)) for name, of in rules.attributes.items()},
    )


def _thresholds(base: Thresholds, rule: ThresholdRule, key: str) -> Thresholds:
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
