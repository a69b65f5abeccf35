"""`unmask tune`: fits a policy's thresholds to a sample of a platform's own posts, and says how sure they are."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
from scipy.stats import binomtest

from unmask.engine.moderator import Rulebook
from unmask.files import replacing
from unmask.policy.file import DEFAULT_POLICY, POLICY_FORMAT_VERSION, PolicyFile, Thresholds
from unmask.records import column_name, open_text
from unmask_training.data.spreadsheets import write_table
from unmask_training.evaluation.matching import Match, attribute_threshold, fit_to_match
from unmask_training.evaluation.predictions import Predictions
from unmask_training.evaluation.thresholds import LEAST_ROWS, Fitted, Goal, fit_to_goal, sample_of

_SHOWN_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_SHOWN_DIFFERENCES = 5
_SHOWN_CHARACTERS = 100


def tune(before: Predictions, goal: Goal, match: Match | None, out: Path) -> str:
    """Writes the policy, and returns a report. What it says of the new thresholds is measured by serving them."""
    model = before.model
    policy = model.policy(before.policy)
    sample = sample_of(before, labelled=goal.review_share is None and not match)
    if match:
        own = {label: sample[label] for label in match.labels(policy)}
        fitted = fit_to_match(own, policy.thresholds, sum(match.flags(before)), goal.raise_self_harm)
    else:
        fitted = fit_to_goal(sample, policy.thresholds, goal)
    changed = {label: each.thresholds for label, each in fitted.items() if each.thresholds != policy.thresholds[label]}
    with replacing(out) as staged:
        staged.write_text(_policy_text(model.rulebook.policy_path, before, changed), "utf-8")
        # A named policy may not fit the new thresholds, and `out` may be the file in use.
        tuned = model.with_rules(Rulebook(PolicyFile.read(staged), model.rulebook.lexicon, out))
    after = Predictions.of(tuned, before.policy, before.rows)
    sections = [_trade_off(before, fitted), _by_label(policy.thresholds, fitted), _outcome(before, after)]
    if not _is_met(goal, after):
        sections.append("warning: the goal is missed over all, by the labels that were left alone or by the policy's rules")
    return "\n\n".join([*sections, _differences(after, match, out)] if match else sections)


def _trade_off(predictions: Predictions, fitted: Mapping[str, Fitted]) -> str:
    harm, scores = predictions.harm, np.array([verdict.score for verdict in predictions.verdicts])
    labelled = len(set(harm.harmful)) == 2
    chosen = {
        kind: {getattr(each.thresholds, kind) for each in fitted.values() if each.interval} - {None}
        for kind in ("review", "block")
    }
    lines = ["if all labels had one threshold:", "threshold  flagged" + "  precision  recall  false positives" * labelled]
    for threshold in sorted({*_SHOWN_THRESHOLDS, *chosen["review"], *chosen["block"]}):
        line = f"{threshold:>9.3f}  {(scores >= threshold).mean():>7.3f}"
        if labelled:
            line += f"  {harm.precision(threshold):>9.3f}  {harm.recall(threshold):>6.3f}"
            line += f"  {harm.false_positive_rate(threshold):>15.3f}"
        lines.append(line + "".join(f"  <- {kind}" for kind, each in chosen.items() if threshold in each))
    return "\n".join(lines)


def _by_label(old: Mapping[str, Thresholds], fitted: Mapping[str, Fitted]) -> str:
    def change(before: float | None, after: float | None) -> str:
        return " -> ".join(dict.fromkeys("never" if each is None else f"{each:g}" for each in (before, after)))

    width = max(map(len, ["label", *fitted]))
    lines = [f"{'label':<{width}}  {'review':<14}  {'block':<14}  95% interval of review"]
    for label, (new, interval, note) in fitted.items():
        remark = "{:g} to {:g}".format(*interval) if interval else f"left alone: {note}"
        lines.append(
            f"{label:<{width}}  {change(old[label].review, new.review):<14}  {change(old[label].block, new.block):<14}  {remark}"
        )
    return "\n".join(
        lines
        + [f"A threshold is fitted to no fewer than {LEAST_ROWS} rows."] * any("only" in each.note for each in fitted.values())
    )


def _share(outcomes: list[bool]) -> str:
    if not outcomes:
        return "-"
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return f"{np.mean(outcomes):.3f} ({low:.3f} to {high:.3f})"


def _outcome(before: Predictions, after: Predictions) -> str:
    def shares(each: Predictions) -> dict[str, list[bool]]:
        return {
            "reviewed": [verdict.action == "review" for verdict in each.verdicts],
            "blocked": [verdict.action == "block" for verdict in each.verdicts],
            "precision": [harmful for _, verdict, harmful in each.decided if verdict.flagged],
            "recall": [verdict.flagged for _, verdict, harmful in each.decided if harmful],
            "false positives": [verdict.flagged for _, verdict, harmful in each.decided if not harmful],
        }

    old, new = shares(before), shares(after)
    lines = (f"{name:<15}  {_share(old[name]):<22}  {_share(new[name])}" for name in new if old[name] or new[name])
    return "\n".join([f"{'on these rows':<15}  {'before (95% interval)':<22}  after", *lines])


def _is_met(goal: Goal, after: Predictions) -> bool:
    flagged = replace(after.harm, scores=np.array([float(verdict.flagged) for _, verdict, _ in after.decided]))
    if goal.review_share is not None:
        return bool(np.mean([verdict.action == "review" for verdict in after.verdicts]) <= goal.review_share)
    if goal.false_positive_rate is not None:
        return flagged.false_positive_rate(1) <= goal.false_positive_rate
    return goal.precision is None or flagged.precision(1) >= goal.precision


def _differences(ours: Predictions, match: Match, out: Path) -> str:
    policy = ours.model.policy(ours.policy)
    labels, attribute, theirs = match.labels(policy), match.attribute(policy), match.flags(ours)
    flags = [each.flagged and (labels == policy.counted or each.label in labels) for each in ours.verdicts]
    lines = [
        f"{match.column} from {match.threshold:g} flags {sum(theirs)} of {len(theirs)} posts, and this policy flags {sum(flags)}."
    ]
    if attribute and sum(theirs) >= LEAST_ROWS:
        threshold = attribute_threshold(ours, attribute, sum(theirs))
        lines.append(f"A client that compares our {attribute} score itself flags as many from {threshold:.3f}.")
    differing = [
        (row, verdict, flag)
        for row, verdict, flag, their in zip(ours.rows, ours.verdicts, flags, theirs, strict=True)
        if flag != their
    ]
    differing.sort(key=lambda each: -abs(each[1].score - (each[0].stored_score or 0)))
    for by_us, title in ((True, "flagged only by Unmask"), (False, f"flagged only by {match.column}")):
        own = [(row, verdict) for row, verdict, flag in differing if flag == by_us]
        lines.append(f"{title}: {len(own)}")
        for row, verdict in own[:_SHOWN_DIFFERENCES]:
            lines.append(
                f"  line {row.line}: {verdict.score:.2f} against {row.stored_score:.2f}: {row.text[:_SHOWN_CHARACTERS]!r}"
            )
    path = out.with_name(f"{out.stem}.differences.csv")
    cells = (
        (row.source, row.line, "unmask" if flag else "other", row.stored_score, verdict.score, verdict.label, row.text)
        for row, verdict, flag in differing
    )
    write_table(path, ("source", "line", "flagged_by", "other_score", "unmask_score", "unmask_label", "text"), cells)
    return "\n".join([*lines, f"All of them are in {path}"])


def _policy_text(base: Path | None, predictions: Predictions, changed: Mapping[str, Thresholds]) -> str:
    """The base policy file with its comments, and new thresholds for the policy that was tuned."""
    document: Any = tomlkit.parse(f"# Thresholds fitted by `unmask tune`.\nformat_version = {POLICY_FORMAT_VERSION}\n")
    if base:
        with open_text(base) as file:
            document = tomlkit.parse("\n".join(file.read().splitlines()) + "\n")
    document["tuned_for"] = predictions.model.model_id
    rules = document if predictions.policy == DEFAULT_POLICY else document["policies"][predictions.policy]
    rules.setdefault("thresholds", tomlkit.table())
    spellings = {column_name(label): label for label in rules["thresholds"]}
    for label, thresholds in changed.items():
        entry = tomlkit.inline_table()
        entry.update({"review": thresholds.review, "block": thresholds.block or "never"})
        rules["thresholds"][spellings.get(column_name(label), label)] = entry
    return tomlkit.dumps(document)
